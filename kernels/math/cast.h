#pragma once

#include <sluice/registry.h>

namespace sluice {

/// A plain tensor in another type, as Cast gives it. Integers wrap round; floats become integers by
/// rounding towards zero, stopping at the ends of the range, with 0 for NaN.
Tensor cast_tensor(const KernelCall& call, Tensor tensor, DType dtype);

}  // namespace sluice

#pragma once

#include <sluice/registry.h>

#include "core/values/dispatch.h"

namespace sluice {

/// A plain tensor in another type, as Cast gives it. Integers wrap round; floats become integers by
/// rounding towards zero, stopping at the ends of the range, with 0 for NaN.
Tensor cast_tensor(const KernelCall& call, Tensor tensor, DType dtype);

/// The types that stand for the others where only equality and order matter.
using WidestTypes = Types<double, std::int64_t, std::uint64_t, std::string>;

/// A float as float64, and an integer or a bool as int64; but uint64 and the rest as they are.
Tensor widest_of_kind(const KernelCall& call, const Tensor& tensor);

}  // namespace sluice

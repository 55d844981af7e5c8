#pragma once

#include <sluice/registry.h>

namespace sluice {

/// The products of two batches of matrices of one type, which are broadcast together. A complex
/// operand that is transposed is not conjugated.
Tensor batch_product(const KernelCall& call, const Tensor& a, bool transposes_a, const Tensor& b,
                     bool transposes_b);

}  // namespace sluice

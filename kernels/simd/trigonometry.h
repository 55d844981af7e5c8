#pragma once

/// Sine and cosine of float32, vectorised. They are Eigen's, which branch for large arguments and
/// so are no formulas. They give an element the same bits wherever it lies in a tensor.

#include "kernels/simd/element_function.h"

namespace sluice {

ElementFunction simd_sin();
ElementFunction simd_cos();

}  // namespace sluice

#pragma once

/// Vectorised float32 functions that a compiler cannot vectorise by itself. They are Eigen's
/// polynomials, and give an element the same bits wherever it lies in a tensor.

#include "core/ops/kernel_traits.h"

namespace sluice {

ElementFunction simd_exp();
ElementFunction simd_log();
ElementFunction simd_sin();
ElementFunction simd_cos();
ElementFunction simd_tanh();
ElementFunction simd_sigmoid();
ElementFunction simd_softplus();
ElementFunction simd_elu();
ElementFunction simd_selu();

/// Selu is selu_scale * x above zero, and tends to -selu_depth below.
inline constexpr double selu_scale = 1.0507009873554805;
inline constexpr double selu_depth = 1.7580993408473768;

}  // namespace sluice

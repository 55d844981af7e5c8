#pragma once

/// Functions of floats that a compiler cannot vectorise. For float32 they are Eigen's polynomials,
/// which give an element the same bits wherever it lies; for float64, the C library's functions.

#include "kernels/support/elementwise.h"

namespace sluice {

Elementwise exp_function(DType dtype);
Elementwise log_function(DType dtype);
Elementwise sin_function(DType dtype);
Elementwise cos_function(DType dtype);
Elementwise tanh_function(DType dtype);
Elementwise sigmoid_function(DType dtype);
Elementwise softplus_function(DType dtype);
Elementwise elu_function(DType dtype);
Elementwise selu_function(DType dtype);

/// Selu is selu_scale * x above zero, and tends to -selu_depth below.
inline constexpr double selu_scale = 1.0507009873554805;
inline constexpr double selu_depth = 1.7580993408473768;

}  // namespace sluice

#pragma once

/// Arithmetic on tensors, for the kernels of other ops.

#include <sluice/registry.h>

namespace sluice {

struct Elementwise;

/// The sum or difference of tensors of one type and shape; throws Error for any others. An operand
/// that is_writable() becomes the result. No other thread takes part, so a lock may be held.
Tensor add_tensors(KernelCall& call, Tensor a, Tensor b);
Tensor subtract_tensors(KernelCall& call, Tensor a, Tensor b);

/// The functions of Add, Sub, Mul, Div, Maximum and Minimum.
Elementwise addition(DType dtype);
Elementwise subtraction(DType dtype);
Elementwise multiplication(DType dtype);
Elementwise division(DType dtype);
Elementwise maximum_function(DType dtype);
Elementwise minimum_function(DType dtype);
/// The functions of Exp, Sqrt, Sigmoid and Tanh, defined in unary.cpp.
Elementwise exponential(DType dtype);
Elementwise square_root(DType dtype);
Elementwise logistic(DType dtype);
Elementwise hyperbolic_tangent(DType dtype);

/// The conjugates of complex numbers; any other tensor as it is. Defined in complex.cpp.
Tensor conjugated(const KernelCall& call, Tensor tensor);

}  // namespace sluice

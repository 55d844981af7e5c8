#pragma once

/// AddN and ZerosLike on lists and optionals, which gradients of loops and branches need.

#include <sluice/registry.h>

namespace sluice {

/// The sum of two lists, by element, or of two optionals, by component. An unset element adds
/// nothing and costs nothing. It is done in place as far as the operands have one owner.
Tensor add_variants(KernelCall& call, Tensor a, Tensor b);

/// Zeros of the same type and shape. A list keeps its length and its unset elements, an optional
/// its components, and a handle stays as it is.
Tensor zeros_like(const KernelCall& call, const Tensor& value);

/// Zeros of any type: for a variant an empty optional, and for a resource the handle of a variable
/// without a value. Those two are scalars, whatever the shape.
Tensor zeros_of_any_type(const KernelCall& call, DType dtype, Shape shape);

}  // namespace sluice

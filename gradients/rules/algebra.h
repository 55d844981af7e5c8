#pragma once

/// Zeros and sums of gradients. The gradient of a float tensor is a tensor of its shape; that of a
/// variable's handle is a tensor of the variable's shape; that of a list is a list of the same
/// length, in which an unset element is zero; that of an optional is an optional. Where a list
/// holds a list or an optional, its gradient's element is always set.

#include <sluice/gradients.h>

#include "core/graph/specs.h"

namespace sluice {

/// Tells whether values of a type can have gradients. Those that Sluice cannot compute with count,
/// so that a gradient through one is never a silent zero.
bool is_differentiable(DType dtype);

/// What is known of the gradient of a value of this type.
ValueType gradient_type(const ValueType& type);

/// The sizes of x, as int32: a constant if they are known.
Value sizes_of(Value x);

/// The zero gradient of x. It needs no more of x than its shape or its length, where those will do.
Value zero_gradient(Value x);

/// Likewise for a list whose elements are known to be of that type.
Value zero_list(Value list, DType element_dtype);

/// The sum of gradients of one value, of which there must be at least one.
Value add_gradients(const Gradients& terms);

}  // namespace sluice

#pragma once

/// Helpers for gradient rules. Sizes and axes are int32. The functions that measure a value give a
/// constant if its static shape settles the answer, and otherwise need no more of it than its
/// Shape, which is then all that a loop has to save.

#include <initializer_list>
#include <optional>
#include <vector>

#include <sluice/gradients.h>
#include <sluice/nest.h>
#include <sluice/ops.h>

#include "core/support/containers.h"
#include "core/values/dispatch.h"
#include "gradients/rules/algebra.h"

namespace sluice::rules {

/// Those of the named attrs that the node has.
Attrs attrs_of(const Node& node, std::initializer_list<const char*> names);
/// The masks of a StridedSlice, or of an op like it.
Attrs slice_masks_of(const Node& node);

/// The gradient that was given for x, or else zeros.
Value or_zero(Value gradient, Value x);
/// Likewise for each of a node's outputs.
Gradients or_zeros(const Gradients& outputs, const Node& node);

/// x itself, if it has that type already.
Value cast_to(Value x, DType dtype);
Value integers(Value beside, const std::vector<int>& numbers);
/// The elements of an integer constant.
std::optional<std::vector<int>> known_integers(Value x);
/// The one element of an integer constant that has just one.
std::optional<int> known_integer(Value x);

Value rank_of(Value x);
Value element_count(Value x);
/// The axis may be negative.
Value size_along(Value x, const Operand& axis);
/// The sizes of all axes but the first.
Value row_sizes(Value x);
/// Axes of x, given as a scalar or a vector, as a vector in which none is negative.
Value axes_in(Value x, Value axes);

/// The integers in [first, last).
Value range(const Operand& first, Value last);
/// The product of a vector's elements.
Value product_of(Value sizes);
/// Numbers the elements of x in row order.
Value positions_in(Value x);

/// The elements of a vector from the given one on.
Value elements_from(Value vector, int first);
/// The elements of g in the shape of x.
Value reshape_like(Value g, Value x);

/// Cuts dy into pieces that are as long as the parts.
Gradients cut_like(std::span<const Value> parts, Value dy, Value axis);
/// The shape with which a batch of matrices takes part in broadcasting.
PartialShape batch_shape(Value matrices);

/// These two give a real x as it is. The second keeps a complex type.
Value conjugate(Value x);
Value without_imaginary_part(Value x);
Value divide_or_zero(Value x, Value y);

/// Stands for the gradient of an input whose formula Sluice lacks. A run that needs it fails.
/// `like` has its shape, and must be computed from the gradient of the output.
Value unknown_gradient(const Node& node, int input, Value like);

/// The rule of any op whose float outputs hold only zeros and copies of its float inputs' elements.
/// Running the op on those elements' positions shows where each copy came from.
Gradients gradient_by_origins(const Node& node, const Gradients& outputs);

/// Undoes the broadcasting of x against operands of the other shapes: an element of x collects the
/// gradients g of all its copies.
Value sum_to_shape_of(Value x, Value g, const std::vector<PartialShape>& others);
/// Likewise for each input of a node that broadcasts them all against each other.
Gradients sum_to_inputs(const Node& node, Gradients gradients);

}  // namespace sluice::rules

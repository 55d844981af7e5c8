#pragma once

/// A gradient is held either densely, or as the rows that were gathered (like IndexedSlices).

#include <sluice/gradients.h>
#include <sluice/nest.h>

namespace sluice {

enum class GradientLayout {
  /// A tensor of the value's shape.
  dense,
  /// As some of its rows, which add up if one comes twice: an Optional of two lists of vectors,
  /// with the int64 indices and with the elements. That is one Value, so loops and branches carry
  /// it like any other; it needs no shape; and adding to it costs only what is added.
  rows,
};

GradientLayout layout_of(Value gradient, Value x);

/// The sum of any number of gradients of x, in any layouts. It costs least if the one with the most
/// rows comes first.
Value total_gradient(Value x, GradientLayout layout, const Gradients& terms);

/// The sizes of a tensor, or of the variable behind a handle.
Value dense_sizes_of(Value x);

struct GatheredRows {
  Value indices, values;
};
/// Unpacks the rows of the gradient of a tensor of that type and those sizes.
GatheredRows unpack_rows(Value gradient, DType dtype, Value sizes);

/// Tells whether a node gives its input, or a variable's value, as it is. Rows pass back through
/// it.
bool is_copy(const Node& node);
/// Tells whether a node gathers along axis 0.
bool gathers_rows(const Node& node);
/// The rule of such a node, which gives rows.
Gradients gathered_rows_gradient(const Node& node, Value dy);

/// As gradients(), with a layout for each source. One in rows is never absent.
Gradients gradients_in(const std::vector<GradientLayout>& layouts, const Values& targets,
                       const Values& sources, const GradientOptions& options);

}  // namespace sluice

#pragma once

/// Arithmetic on shapes, in which a negative size is an unknown one, and the common shape rules.

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

#include <sluice/registry.h>

namespace sluice {

inline constexpr std::int64_t unknown_size = PartialShape::unknown_size;

/// These give unknown_size if either size is unknown, and throw Error on overflow.
std::int64_t add_sizes(std::int64_t a, std::int64_t b);
std::int64_t multiply_sizes(std::int64_t a, std::int64_t b);

/// The sizes of the axes in [first, last), and their product. `last` may pass the rank.
Shape subshape(const Shape& shape, int first, int last = Shape::max_rank);
std::int64_t count_in(const Shape& shape, int first = 0, int last = Shape::max_rank);

/// Concatenates shapes, inserts an axis, or removes one.
Shape join_shapes(Shape front, const Shape& back);
Shape with_axis(const Shape& shape, int axis, std::int64_t size);
Shape without_axis(const Shape& shape, int axis);
/// The shape of `count` rows stacked, and the shape of a row.
PartialShape stacked_shape(std::int64_t count, const PartialShape& row);
PartialShape row_shape(const PartialShape& stacked);

// For shape rules.

/// read_integers() of an input if it is a constant; and its element, if it has just one.
std::optional<Shape> constant_integers(const Node& node, int input);
std::optional<std::int64_t> constant_integer(const Node& node, int input);
/// The value of an integer vector or scalar, read as a shape, as far as it is known before a run:
/// from a constant, or from ValueType::held_shape, where Shape and its like leave it.
PartialShape value_as_shape(Value sizes);

// Common shape rules.

PartialShape scalar_shape(const Node& node);
/// A vector of any length.
PartialShape any_vector_shape(const Node& node);
inline PartialShape any_matrix_shape(const Node& /*node*/) { return PartialShape::of_rank(2); }
inline PartialShape any_shape(const Node& /*node*/) { return {}; }
/// The rank of the first input, with unknown sizes.
PartialShape first_input_rank(const Node& node);
/// The one shape that all the inputs must have.
PartialShape common_input_shape(const Node& node);

template <int input>
PartialShape same_shape_as(const Node& node) {
  return node.input(input).shape();
}

/// The same shape for every node: `fixed_shape<unknown_size, 2>`.
template <std::int64_t... sizes>
PartialShape fixed_shape(const Node& /*node*/) {
  return Shape{sizes...};
}

/// A rule for each output in turn. The last one serves any outputs that remain.
template <class... Rules>
ShapeRule shapes_by(Rules... rules) {
  return [=](const Node& node, std::span<ValueType> outputs) {
    const std::array shapes = {PartialShape(rules(node))...};
    for (std::size_t port = 0; port < outputs.size(); ++port) {
      outputs[port].shape = shapes[std::min(port, shapes.size() - 1)];
    }
  };
}

/// The shape whose sizes are the elements of an input.
template <int input>
PartialShape shape_given_by(const Node& node) {
  return value_as_shape(node.input(input));
}

}  // namespace sluice

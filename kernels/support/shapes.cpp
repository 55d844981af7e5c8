#include "kernels/support/shapes.h"

#include <algorithm>
#include <utility>

#include "core/graph/graph_data.h"
#include "kernels/support/arguments.h"

namespace sluice {

std::int64_t add_sizes(std::int64_t a, std::int64_t b) {
  if (a < 0 || b < 0) return unknown_size;
  std::int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) throw error("the size {} + {} is too large", a, b);
  return sum;
}

std::int64_t multiply_sizes(std::int64_t a, std::int64_t b) {
  if (a < 0 || b < 0) return unknown_size;
  std::int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) throw error("the size {} * {} is too large", a, b);
  return product;
}

Shape subshape(const Shape& shape, int first, int last) {
  Shape sizes;
  for (int axis = first; axis < std::min(last, shape.rank()); ++axis) sizes.push_back(shape[axis]);
  return sizes;
}

std::int64_t count_in(const Shape& shape, int first, int last) {
  std::int64_t count = 1;
  for (int axis = first; axis < std::min(last, shape.rank()); ++axis) {
    count = multiply_sizes(count, shape[axis]);
  }
  return count;
}

Shape join_shapes(Shape front, const Shape& back) {
  for (const std::int64_t size : back) front.push_back(size);
  return front;
}

Shape with_axis(const Shape& shape, int axis, std::int64_t size) {
  Shape sizes = subshape(shape, 0, axis);
  sizes.push_back(size);
  return join_shapes(std::move(sizes), subshape(shape, axis));
}

Shape without_axis(const Shape& shape, int axis) {
  return join_shapes(subshape(shape, 0, axis), subshape(shape, axis + 1));
}

PartialShape stacked_shape(std::int64_t count, const PartialShape& row) {
  return row.has_rank() ? with_axis(row.sizes(), 0, count) : PartialShape();
}

PartialShape row_shape(const PartialShape& stacked) {
  return stacked.rank() > 0 ? subshape(stacked.sizes(), 1) : PartialShape();
}

PartialShape scalar_shape(const Node& /*node*/) { return Shape{}; }
PartialShape any_vector_shape(const Node& /*node*/) { return {unknown_size}; }

PartialShape first_input_rank(const Node& node) {
  const PartialShape& input = node.input(0).shape();
  return input.has_rank() ? PartialShape::of_rank(input.rank()) : input;
}

PartialShape common_input_shape(const Node& node) {
  PartialShape shape;
  for (const Value input : node.inputs()) shape = refine(shape, input.shape());
  return shape;
}

std::optional<Shape> constant_integers(const Node& node, int input) {
  const Tensor* value = constant_value(node.input(input));
  if (value == nullptr) return std::nullopt;
  return read_integers(*value, fmt::format("input {}", input));
}

std::optional<std::int64_t> constant_integer(const Node& node, int input) {
  const std::optional<Shape> integers = constant_integers(node, input);
  if (!integers || integers->rank() != 1) return std::nullopt;
  return (*integers)[0];
}

PartialShape value_as_shape(Value sizes) {
  if (const Tensor* constant = constant_value(sizes)) {
    Shape shape = read_integers(*constant, "a shape");
    for (int axis = 0; axis < shape.rank(); ++axis) {
      shape[axis] = std::max(shape[axis], unknown_size);
    }
    return shape;
  }
  if (sizes.type().held_shape.has_rank()) return sizes.type().held_shape;
  const std::int64_t length = sizes.shape().rank() == 0 ? 1 : sizes.shape()[0];
  if (length < 0 || length > Shape::max_rank) return {};
  return PartialShape::of_rank(static_cast<int>(length));
}

}  // namespace sluice

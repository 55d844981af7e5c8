#pragma once

/// Arithmetic on shapes, for kernels and shape rules alike: a negative size is an unknown one.

#include <cstdint>
#include <span>
#include <string_view>

#include <sluice/registry.h>

namespace sluice {

inline constexpr std::int64_t unknown_size = PartialShape::unknown_size;

/// These give unknown_size if either size is unknown, and throw Error on overflow.
std::int64_t add_sizes(std::int64_t a, std::int64_t b);
std::int64_t multiply_sizes(std::int64_t a, std::int64_t b);

/// The sizes of the axes in [first, last), and their product. `last` may pass the rank.
Shape axes_of(const Shape& shape, int first, int last = Shape::max_rank);
std::int64_t count_in(const Shape& shape, int first = 0, int last = Shape::max_rank);

/// The axes of one shape, and then those of the other.
Shape chain(Shape front, const Shape& back);
Shape with_axis(const Shape& shape, int axis, std::int64_t size);
Shape without_axis(const Shape& shape, int axis);
/// The shape of `count` rows stacked, and the shape of a row.
PartialShape stacked_shape(std::int64_t count, const PartialShape& row);
PartialShape row_shape(const PartialShape& stacked);

/// A vector of sizes, none negative. `what` names it in the Error for anything else.
Shape read_sizes(const Tensor& tensor, std::string_view what);
/// An int32 or int64 of any rank that has one element.
std::int64_t read_lone_integer(const Tensor& tensor, std::string_view what);
/// Throws Error, which names the tensor as `what`, unless it has that rank, or at least that rank.
void expect_rank(const Tensor& tensor, int rank, std::string_view what);
void expect_rank_at_least(const Tensor& tensor, int rank, std::string_view what);

/// An int32 or int64 vector. Throws Error if an integer does not fit.
Tensor integer_vector(const KernelCall& call, DType dtype, std::span<const std::int64_t> integers);

/// For shape rules: the shape that an integer vector or scalar spells, as far as that is known. The
/// ops that compute sizes leave them in ValueType::held_shape, and constants are looked up.
PartialShape spelled_shape(Value sizes);
/// The shape rule of an op whose results are vectors of any length.
PartialShape some_vector_shape(const Node& node);
/// The shape rule of an op that is given its result's shape.
template <int input>
PartialShape shape_in_input(const Node& node) {
  return spelled_shape(node.input(input));
}

}  // namespace sluice

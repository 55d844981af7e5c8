#include "kernels/support/sizes.h"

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

Shape axes_of(const Shape& shape, int first, int last) {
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

Shape chain(Shape front, const Shape& back) {
  for (const std::int64_t size : back) front.push_back(size);
  return front;
}

Shape with_axis(const Shape& shape, int axis, std::int64_t size) {
  Shape sizes = axes_of(shape, 0, axis);
  sizes.push_back(size);
  return chain(std::move(sizes), axes_of(shape, axis));
}

Shape without_axis(const Shape& shape, int axis) {
  return chain(axes_of(shape, 0, axis), axes_of(shape, axis + 1));
}

PartialShape stacked_shape(std::int64_t count, const PartialShape& row) {
  return row.has_rank() ? with_axis(row.sizes(), 0, count) : PartialShape();
}

PartialShape row_shape(const PartialShape& stacked) {
  return stacked.rank() > 0 ? axes_of(stacked.sizes(), 1) : PartialShape();
}

Shape read_sizes(const Tensor& tensor, std::string_view what) {
  Shape sizes = read_integers(tensor, what);
  for (const std::int64_t size : sizes) {
    if (size < 0) throw error("{} must not be negative, but is {}", what, sizes);
  }
  return sizes;
}

std::int64_t read_lone_integer(const Tensor& tensor, std::string_view what) {
  if (tensor.size() != 1) throw error("{} must be one integer, but is {}", what, describe(tensor));
  return integer_at(tensor, 0);
}

void expect_rank(const Tensor& tensor, int rank, std::string_view what) {
  if (tensor.rank() == rank) return;
  throw error("{} must have rank {}, but is {}", what, rank, describe(tensor));
}

void expect_rank_at_least(const Tensor& tensor, int rank, std::string_view what) {
  if (tensor.rank() >= rank) return;
  throw error("{} must have rank {} or more, but is {}", what, rank, describe(tensor));
}

Tensor integer_vector(const KernelCall& call, DType dtype, std::span<const std::int64_t> integers) {
  Tensor result = call.allocate(dtype, {std::ssize(integers)});
  dispatch<Indices>(dtype, [&]<class T>() {
    T* next = static_cast<T*>(result.mutable_data());
    for (const std::int64_t integer : integers) {
      if (!std::in_range<T>(integer)) {
        throw error("{} does not fit in {}", integer, dtype).with_fix("ask for int64");
      }
      *next++ = static_cast<T>(integer);
    }
  });
  return result;
}

PartialShape some_vector_shape(const Node& /*node*/) { return {unknown_size}; }

PartialShape spelled_shape(Value sizes) {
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

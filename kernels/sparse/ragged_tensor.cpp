#include "kernels/sparse/ragged_tensor.h"

#include <algorithm>

#include "kernels/arrays/indexing.h"
#include "kernels/support/shapes.h"

namespace sluice {

RaggedTensor RaggedTensor::read(const KernelCall& call, int rank) {
  RaggedTensor ragged = {{}, call.input(rank)};
  if (rank > 0) expect_rank_at_least(ragged.values, 1, "the values");
  for (int axis = rank - 1; axis >= 0; --axis) {
    ragged.splits.insert(ragged.splits.begin(),
                         read_row_splits(call, call.input(axis), ragged.row_count()));
  }
  return ragged;
}

std::int64_t RaggedTensor::row_count() const {
  if (!splits.empty()) return std::ssize(splits[0]) - 1;
  expect_rank_at_least(values, 1, "the values");
  return values.shape()[0];
}

Shape RaggedTensor::bounding_sizes() const {
  Shape sizes = {row_count()};
  for (const Positions& starts : splits) {
    std::int64_t longest = 0;
    for (std::size_t row = 1; row < starts.size(); ++row)
      longest = std::max(longest, starts[row] - starts[row - 1]);
    sizes.push_back(longest);
  }
  return sizes;
}

SparseIndices RaggedTensor::value_indices(const KernelCall& call) const {
  SparseIndices indices(call, 1);
  for (std::int64_t row = 0; row < row_count(); ++row) indices.add(Shape{row});
  for (const Positions& starts : splits) {
    SparseIndices inner(call, indices.rank() + 1);
    for (std::int64_t row = 0; row < indices.count(); ++row) {
      Shape index = join_shapes(Shape(indices[row]), {0});
      for (std::int64_t& i = index[indices.rank()]; i < starts[row + 1] - starts[row]; ++i)
        inner.add(index);
    }
    indices = std::move(inner);
  }
  return indices;
}

RaggedTensor RaggedTensor::gathered(const KernelCall& call, Positions rows) const {
  RaggedTensor result;
  for (const Positions& starts : splits) {
    Positions& ends = result.splits.emplace_back(1, call);
    Positions inner(call);
    for (const std::int64_t row : rows) {
      checked_index(row, std::ssize(starts) - 1, "an index");
      for (std::int64_t i = starts[row]; i < starts[row + 1]; ++i) inner.push_back(i);
      ends.push_back(std::ssize(inner));
    }
    rows = std::move(inner);
  }
  result.values = take_rows(call, values, rows);
  return result;
}

void RaggedTensor::unflatten(const KernelCall& call, const Shape& shape) {
  for (int axis = shape.rank() - 1; axis > 0; --axis) {
    Positions starts(add_sizes(count_in(shape, 0, axis), 1), call);
    for (std::int64_t row = 0; row < std::ssize(starts); ++row) starts[row] = row * shape[axis];
    splits.insert(splits.begin(), std::move(starts));
  }
}

void RaggedTensor::set_outputs(KernelCall& call, DType splits_type) const {
  if (std::ssize(splits) != call.output_count() - 1) {
    throw error("the result has {} ragged axes, but the attrs say {}", splits.size(),
                call.output_count() - 1);
  }
  for (int axis = 0; axis < std::ssize(splits); ++axis)
    call.set_output(axis, integer_vector(call, splits_type, splits[axis]));
  call.set_output(call.output_count() - 1, values);
}

void ragged_output_types(const Node& /*node*/, std::span<ValueType> outputs) {
  for (ValueType& splits : outputs.first(outputs.size() - 1)) splits.shape = {unknown_size};
}

}  // namespace sluice

#include "kernels/sparse/sparse_tensor.h"

#include <algorithm>
#include <numeric>

#include "kernels/support/shapes.h"

namespace sluice {
namespace {

void expect_inside(const Shape& shape, SparseIndex index) {
  const auto is_inside = [](std::int64_t i, std::int64_t size) { return i >= 0 && i < size; };
  if (std::ranges::equal(index, shape, is_inside)) return;
  throw error("the index [{}] is outside the shape {}", joined(index), shape);
}

}  // namespace

SparseIndices::SparseIndices(const KernelCall& call, const Tensor& indices)
    : elements_(integers_in(call, indices)) {
  expect_rank(indices, 2, "the indices");
  count_ = indices.shape()[0];
  rank_ =
      static_cast<int>(checked_index(indices.shape()[1], Shape::max_rank, "the indices' length"));
  if (rank_ == 0 && count_ > 1) throw error("a scalar cannot have {} entries", count_);
}

void SparseIndices::add(SparseIndex index) {
  elements_.insert(elements_.end(), index.begin(), index.end());
  ++count_;
}

SparseIndices SparseIndices::followed_by(const SparseIndices& others) const {
  if (others.rank_ != rank_)
    throw error("the sparse tensors have {} and {} axes", rank_, others.rank_);
  SparseIndices all = *this;
  for (std::int64_t entry = 0; entry < others.count_; ++entry) all.add(others[entry]);
  return all;
}

Positions SparseIndices::sorted_order() const {
  Positions order(count_, elements_.get_allocator());
  std::iota(order.begin(), order.end(), 0);
  const auto is_before = [&](std::int64_t a, std::int64_t b) {
    return std::ranges::lexicographical_compare((*this)[a], (*this)[b]);
  };
  if (!std::is_sorted(order.begin(), order.end(), is_before))
    std::stable_sort(order.begin(), order.end(), is_before);
  return order;
}

SparseTensor::SparseTensor(const KernelCall& call, const Tensor& index_matrix, Tensor value_vector,
                           const Tensor& dense_shape)
    : indices(call, index_matrix),
      values(std::move(value_vector)),
      shape(read_sizes(dense_shape, "the dense shape")) {
  expect_shape(values, {indices.count()}, "the values");
  expect_shape(dense_shape, {indices.rank()}, "the dense shape");
  for (std::int64_t entry = 0; entry < indices.count(); ++entry)
    expect_inside(shape, indices[entry]);
}

SparseGroups::SparseGroups(const KernelCall& call, const SparseIndices& entries)
    : indices(call, entries.rank()), of_entry(entries.count(), call) {
  for (const std::int64_t entry : entries.sorted_order()) {
    if (indices.count() == 0 || !std::ranges::equal(entries[entry], indices[indices.count() - 1]))
      indices.add(entries[entry]);
    of_entry[entry] = indices.count() - 1;
  }
}

std::int64_t position_in(const Shape& shape, SparseIndex index) {
  expect_inside(shape, index);
  std::int64_t position = 0;
  for (int axis = 0; axis < shape.rank(); ++axis)
    position = add_sizes(multiply_sizes(position, shape[axis]), index[axis]);
  return position;
}

void set_sparse_outputs(KernelCall& call, const SparseIndices& indices, Tensor values,
                        const Shape& shape, int first, int step) {
  call.set_output(first, indices.to_tensor(call));
  call.set_output(first + step, std::move(values));
  call.set_output(first + 2 * step, vector_of(call, shape));
}

void sparse_output_types(const Node& /*node*/, std::span<ValueType> outputs) {
  for (std::size_t port = 0; port < outputs.size(); ++port) {
    outputs[port].shape = PartialShape::of_rank(port < outputs.size() / 3 ? 2 : 1);
  }
}

}  // namespace sluice

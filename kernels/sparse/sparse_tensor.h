#pragma once

/// A sparse tensor is three values: the indices [entry, axis], the values [entry], and the dense
/// shape.

#include <cstdint>
#include <span>

#include "kernels/support/arguments.h"

namespace sluice {

using SparseIndex = std::span<const std::int64_t>;

/// The indices of some entries, in any order.
class SparseIndices {
 public:
  SparseIndices(const KernelCall& call, int rank) : rank_(rank), elements_(call) {}
  /// Throws Error unless the tensor is a matrix.
  SparseIndices(const KernelCall& call, const Tensor& indices);

  int rank() const { return rank_; }
  std::int64_t count() const { return count_; }
  SparseIndex operator[](std::int64_t entry) const {
    return std::span(elements_).subspan(entry * rank_, rank_);
  }

  /// The index must have the rank, and must not be one of these.
  void add(SparseIndex index);
  /// Throws Error if the others have another rank.
  SparseIndices followed_by(const SparseIndices& others) const;

  /// The entries in the row-major order of their indices. Equal ones keep their order.
  Positions sorted_order() const;
  Tensor to_tensor(const KernelCall& call) const {
    return tensor_of(call, {count_, rank_}, elements_);
  }

 private:
  int rank_;
  std::int64_t count_ = 0;
  Positions elements_;
};

struct SparseTensor {
  /// Throws Error unless the parts fit each other, and every index lies within the shape.
  SparseTensor(const KernelCall& call, const Tensor& index_matrix, Tensor value_vector,
               const Tensor& dense_shape);
  /// From three inputs, which lie `step` apart.
  SparseTensor(const KernelCall& call, int first, int step = 1)
      : SparseTensor(call, call.input(first), call.input(first + step),
                     call.input(first + 2 * step)) {}

  SparseIndices indices;
  Tensor values;
  Shape shape;
};

/// The distinct indices among some entries, in order, and which of them each entry has.
struct SparseGroups {
  SparseGroups(const KernelCall& call, const SparseIndices& entries);

  SparseIndices indices;
  Positions of_entry;
};

/// Where an index lies in the row-major order of a shape. Throws Error if it is outside.
std::int64_t position_in(const Shape& shape, SparseIndex index);

/// Sets three outputs, which lie `step` apart.
void set_sparse_outputs(KernelCall& call, const SparseIndices& indices, Tensor values,
                        const Shape& shape, int first = 0, int step = 1);
/// The shape rule of an op whose outputs are all the indices of some sparse tensors, then all their
/// values, and then all their shapes.
void sparse_output_types(const Node& node, std::span<ValueType> outputs);

}  // namespace sluice

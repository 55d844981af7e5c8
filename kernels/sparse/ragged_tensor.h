#pragma once

#include <cstdint>
#include <vector>

#include "kernels/sparse/sparse_tensor.h"

namespace sluice {

/// A tensor of values, whose rows are grouped by the row splits of each ragged axis, outermost
/// first.
struct RaggedTensor {
  /// From `rank` inputs of splits, and then one of values. Throws Error unless they fit each other.
  static RaggedTensor read(const KernelCall& call, int rank);

  /// Its size along the first axis.
  std::int64_t row_count() const;
  /// The sizes of the first axis and the ragged ones, each as long as its longest row.
  Shape bounding_sizes() const;
  /// Where each row of the values lies along those axes.
  SparseIndices value_indices(const KernelCall& call) const;
  /// The rows with these indices. Throws Error if one is out of range.
  RaggedTensor gathered(const KernelCall& call, Positions rows) const;
  /// Splits the first axis into those of a shape, which all become ragged.
  void unflatten(const KernelCall& call, const Shape& shape);
  /// Gives the splits, in that type, and then the values, as the outputs. Throws Error unless the
  /// op has that many.
  void set_outputs(KernelCall& call, DType splits_type) const;

  std::vector<Positions> splits;
  Tensor values;
};

/// The shape rule of an op whose outputs are as set_outputs() gives them.
void ragged_output_types(const Node& node, std::span<ValueType> outputs);

}  // namespace sluice

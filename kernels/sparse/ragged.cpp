/// Ops that make ragged tensors, pick their rows, and make them dense or sparse.

#include <algorithm>
#include <numeric>

#include "kernels/arrays/ranges_of_numbers.h"
#include "kernels/sparse/ragged_tensor.h"
#include "kernels/support/broadcast.h"
#include "kernels/support/copying.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

/// Each input is a vector or a scalar. A range that leads away from its limit is empty.
template <class T>
RaggedTensor ragged_ranges(const KernelCall& call) {
  const Shape shape =
      broadcast(call.input(0).shape(), broadcast(call.input(1).shape(), call.input(2).shape()));
  if (shape.rank() > 1)
    throw error("the bounds must be scalars or vectors, but have the shape {}", shape);
  const auto bound = [&](int input, std::int64_t row) {
    return call.input(input).values<T>()[call.input(input).size() == 1 ? 0 : row];
  };
  Positions splits(1, call);
  for (std::int64_t row = 0; row < count_in(shape); ++row) {
    const bool is_empty = bound(2, row) != 0 && (bound(2, row) > 0 ? bound(0, row) > bound(1, row)
                                                                   : bound(0, row) < bound(1, row));
    splits.push_back(add_sizes(
        splits.back(), is_empty ? 0 : range_length(bound(0, row), bound(1, row), bound(2, row))));
  }
  Tensor values = call.allocate(dtype_of<T>, {splits.back()});
  for (std::int64_t row = 0; row < count_in(shape); ++row) {
    fill_range(values.mutable_values<T>().subspan(splits[row], splits[row + 1] - splits[row]),
               bound(0, row), bound(2, row));
  }
  return {{std::move(splits)}, std::move(values)};
}

void ragged_range(KernelCall& call, DType splits_type) {
  dispatch<RangeTypes>(call.input(0).dtype(), [&]<class T>() {
    return ragged_ranges<T>(call);
  }).set_outputs(call, splits_type);
}

void ragged_gather(KernelCall& call, DType splits_type) {
  const Tensor& indices = call.input(call.input_count() - 1);
  RaggedTensor result =
      RaggedTensor::read(call, call.input_count() - 2).gathered(call, integers_in(call, indices));
  if (indices.rank() == 0 && !result.splits.empty()) result.splits.erase(result.splits.begin());
  result.unflatten(call, indices.shape());
  result.set_outputs(call, splits_type);
}

void ragged_to_sparse(KernelCall& call) {
  const RaggedTensor ragged = RaggedTensor::read(call, call.input_count() - 1);
  const SparseIndices rows = ragged.value_indices(call);
  const Shape inner = subshape(ragged.values.shape(), 1);
  SparseIndices indices(call, rows.rank() + inner.rank());
  for (std::int64_t i = 0, size = count_in(inner); i < ragged.values.size(); ++i) {
    indices.add(join_shapes(Shape(rows[i / size]), index_of_element(inner, i % size)));
  }
  set_sparse_outputs(call, indices, ragged.values.reshaped({indices.count()}),
                     join_shapes(ragged.bounding_sizes(), inner));
}

/// How RaggedTensorToTensor is told each ragged axis: by its splits, or by the row of each item.
/// In the second case the number of rows comes first.
struct RowPartitions {
  explicit RowPartitions(const Node& node) {
    const auto& kinds = node.attr<std::vector<std::string>>("row_partition_types");
    has_row_count = !kinds.empty() && kinds[0] == "FIRST_DIM_SIZE";
    for (const std::string& kind : std::span(kinds).subspan(has_row_count ? 1 : 0)) {
      if (kind != "ROW_SPLITS" && (kind != "VALUE_ROWIDS" || (!has_row_count && has_ids.empty()))) {
        throw error("the row partitions [{}] are not supported", joined(kinds));
      }
      has_ids.push_back(kind == "VALUE_ROWIDS");
    }
    if (has_ids.empty() || kinds.size() + 3 != node.inputs().size())
      throw Error("it needs a tensor for each row partition");
  }

  static Positions splits_of_ids(const KernelCall& call, const Tensor& ids, std::int64_t rows) {
    Positions splits(add_sizes(rows, 1), call);
    const Positions all = integers_in(call, ids);
    if (!std::ranges::is_sorted(all)) throw Error("the row ids must be sorted");
    for (const std::int64_t id : all) ++splits[checked_index(id, rows, "a row id") + 1];
    std::partial_sum(splits.begin(), splits.end(), splits.begin());
    return splits;
  }

  RaggedTensor read(const KernelCall& call) const {
    RaggedTensor ragged = {{}, call.input(1)};
    expect_rank_at_least(ragged.values, 1, "the values");
    int input = has_row_count ? 4 : 3;
    std::int64_t rows =
        has_row_count ? read_count(call.input(3), "the number of rows") : call.input(3).size() - 1;
    for (const bool is_by_ids : has_ids) {
      const Tensor& partition = call.input(input++);
      expect_shape(partition, {is_by_ids ? unknown_size : std::max<std::int64_t>(rows + 1, 1)},
                   "a row partition");
      ragged.splits.push_back(is_by_ids
                                  ? splits_of_ids(call, partition, rows)
                                  : read_row_splits(call, partition, integer_at(partition, rows)));
      rows = ragged.splits.back().back();
    }
    if (rows != ragged.values.shape()[0])
      throw error("the row partitions have {} values, but those are {}", rows,
                  describe(ragged.values));
    return ragged;
  }

  bool has_row_count;
  std::vector<bool> has_ids;
};

/// Input 0 may give sizes, to which rows are cut or padded. It is -1 where it does not.
Tensor ragged_to_dense(KernelCall& call, const RowPartitions& partitions) {
  const RaggedTensor ragged = partitions.read(call);
  const Shape inner = subshape(ragged.values.shape(), 1);
  Shape outer = ragged.bounding_sizes();
  if (call.input(0).rank() > 0) {
    const Shape wanted = read_integers(call.input(0), "the shape");
    expect_shape(call.input(0), {outer.rank() + inner.rank()}, "the shape");
    expect_shape(ragged.values, join_shapes({unknown_size}, subshape(wanted, outer.rank())),
                 "the values");
    for (int axis = 0; axis < outer.rank(); ++axis)
      outer[axis] = wanted[axis] < 0 ? outer[axis] : wanted[axis];
  }
  if (try_broadcast(call.input(2).shape(), inner) != inner) {
    throw error("the default value is {}, but a value has the shape {}", describe(call.input(2)),
                inner);
  }
  Tensor dense = broadcast_to(call, call.input(2), join_shapes(outer, inner));
  make_writable(call, dense);
  const RunCopier copy(ragged.values, dense);
  const SparseIndices rows = ragged.value_indices(call);
  for (std::int64_t row = 0, size = count_in(inner); row < rows.count(); ++row) {
    if (std::ranges::equal(rows[row], outer, std::less()))
      copy(row * size, position_in(outer, rows[row]) * size, size);
  }
  return dense;
}

PartialShape dense_from_ragged_shape(const Node& node) {
  const PartialShape& values = node.input(1).shape();
  if (values.rank() < 1) return {};
  const auto outer_axes = static_cast<int>(RowPartitions(node).has_ids.size()) + 1;
  const PartialShape wanted =
      node.input(0).shape().rank() == 1 ? value_as_shape(node.input(0)) : PartialShape();
  Shape sizes;
  for (int axis = 0; axis < outer_axes; ++axis) sizes.push_back(wanted[axis]);
  return join_shapes(sizes, subshape(values.sizes(), 1));
}

}  // namespace

void add_ragged_ops(OpRegistry& ops) {
  const Attrs splits = {{"Tsplits", DType::int64}};
  ops.add({.name = "RaggedRange",
           .inputs = {"starts: T", "limits: T", "deltas: T"},
           .outputs = {"rt_nested_splits: Tsplits", "rt_dense_values: T"},
           .defaults = {{"T", DType::int32}, {"Tsplits", DType::int64}},
           .shape = any_vector_shape,
           .kernel = with_attrs<ragged_range>("Tsplits")});
  ops.add({.name = "RaggedGather",
           .inputs = {"params_nested_splits: PARAMS_RAGGED_RANK * Tsplits",
                      "params_dense_values: Tvalues", "indices: Tindices"},
           .outputs = {"output_nested_splits: OUTPUT_RAGGED_RANK * Tsplits",
                       "output_dense_values: Tvalues"},
           .defaults = splits,
           .shape = ragged_output_types,
           .kernel = with_attrs<ragged_gather>("Tsplits")});
  ops.add({.name = "RaggedTensorToSparse",
           .inputs = {"rt_nested_splits: RAGGED_RANK * Tsplits", "rt_dense_values: T"},
           .outputs = {"sparse_indices: int64", "sparse_values: T", "sparse_dense_shape: int64"},
           .defaults = splits,
           .shape = sparse_output_types,
           .kernel = ragged_to_sparse});
  ops.add({.name = "RaggedTensorToTensor",
           .inputs = {"shape: Tshape", "values: T", "default_value: T",
                      "row_partition_tensors: num_row_partition_tensors * Tindex"},
           .outputs = {"result: T"},
           .shape = dense_from_ragged_shape,
           .kernel = with_settings<RowPartitions, ragged_to_dense>()});
}

}  // namespace sluice

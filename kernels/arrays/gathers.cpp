/// Ops that gather slices by their indices, or scatter them.

#include <algorithm>

#include "core/graph/graph_data.h"
#include "kernels/arrays/indexing.h"
#include "kernels/support/arguments.h"
#include "kernels/support/copying.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

PartialShape gather_rows_shape(const Node& node) {
  const PartialShape& params = node.input(0).shape();
  const PartialShape& indices = node.input(1).shape();
  if (params.rank() < 1 || !indices.has_rank()) return {};
  return gathered_shape(params.sizes(), indices.sizes(), 0, 0);
}

Tensor gather_input_rows(KernelCall& call) {
  return gather_slices(call, call.input(0), call.input(1), 0, 0);
}

PartialShape gather_along_shape(const Node& node) {
  const PartialShape& params = node.input(0).shape();
  const PartialShape& indices = node.input(1).shape();
  if (params.rank() < 1 || !indices.has_rank()) return {};
  const std::optional<std::int64_t> given = constant_integer(node, 2);
  const int axis = checked_axis(given.value_or(-1), params.rank());
  const int batch = checked_batch_axes(node.attr<std::int64_t>("batch_dims"), indices.rank(), axis);
  const Shape shape = gathered_shape(params.sizes(), indices.sizes(), axis, batch);
  return given ? shape : PartialShape::of_rank(shape.rank());
}

Tensor gather_along(KernelCall& call, std::int64_t batch_axes) {
  const std::int64_t axis = read_lone_integer(call.input(2), "the axis");
  return gather_slices(call, call.input(0), call.input(1), axis, batch_axes);
}

PartialShape gather_nd_shape(const Node& node) {
  const PartialShape& params = node.input(0).shape();
  const PartialShape& indices = node.input(1).shape();
  const std::int64_t length = indices[indices.rank() - 1];
  if (length < 0 || length > params.rank()) return {};
  return join_shapes(subshape(indices.sizes(), 0, indices.rank() - 1),
                     subshape(params.sizes(), static_cast<int>(length)));
}

Kernel make_gather_nd_kernel(const Node& node) {
  return [ignores = ignores_bad_indices(node)](KernelCall& call) {
    const Tensor& params = call.input(0);
    const auto slices = SliceFinder::of_tuples(params.shape(), call.input(1));
    if (!ignores) slices.check();
    Tensor result = ignores ? allocate_zeros(call, params.dtype(), slices.slices_shape())
                            : call.allocate(params.dtype(), slices.slices_shape());
    const RunCopier copy(params, result);
    for (std::int64_t slice = 0; slice < slices.count(); ++slice) {
      const std::int64_t start = slices.find(slice);
      if (start >= 0) copy(start, slice * slices.slice_size(), slices.slice_size());
    }
    return result;
  };
}

Tensor scattered(const KernelCall& call, Tensor target, const Tensor& indices,
                 const Tensor& updates, ScatterMode mode, bool ignores_bad) {
  const auto slices = SliceFinder::of_tuples(target.shape(), indices);
  if (!ignores_bad) slices.check();
  scatter_slices(call, target, slices, updates, mode);
  return target;
}

Kernel make_scatter_nd_kernel(const Node& node) {
  return [ignores = ignores_bad_indices(node)](KernelCall& call) {
    const Tensor& updates = call.input(1);
    Tensor zeros = allocate_zeros(call, updates.dtype(), read_sizes(call.input(2), "the shape"));
    return scattered(call, std::move(zeros), call.input(0), updates, ScatterMode::add, ignores);
  };
}

OpDef tensor_scatter_op(const char* name, ScatterMode mode) {
  return {.name = name,
          .inputs = {"tensor: T", "indices: Tindices", "updates: T"},
          .outputs = {"output: T"},
          .defaults = {{"bad_indices_policy", ""}},
          .shape = same_shape_as<0>,
          .kernel = [mode](const Node& node) -> Kernel {
            return [mode, ignores = ignores_bad_indices(node)](KernelCall& call) {
              return scattered(call, call.take(0), call.input(1), call.input(2), mode, ignores);
            };
          }};
}

Tensor add_sparse_to_dense(KernelCall& call) {
  const Shape shape = read_sizes(call.input(2), "a_shape");
  if (shape != call.input(3).shape()) {
    throw error("the sparse tensor has the shape {}, but b is {}", shape, describe(call.input(3)));
  }
  expect_rank(call.input(0), 2, "a_indices");
  expect_rank(call.input(1), 1, "a_values");
  return scattered(call, call.take(3), call.input(0), call.input(1), ScatterMode::add, false);
}

/// One more than the largest index.
std::int64_t rows_reached(const Tensor& indices) {
  std::int64_t rows = 0;
  for (const std::int64_t index : indices.values<std::int32_t>()) {
    if (index < 0) throw error("index {} is negative", index);
    rows = std::max(rows, index + 1);
  }
  return rows;
}

PartialShape stitch_shape(const Node& node) {
  const auto count = static_cast<int>(node.inputs().size() / 2);
  PartialShape row;
  std::int64_t rows = 0;
  for (int i = 0; i < count; ++i) {
    const Tensor* indices = constant_value(node.input(i));
    rows = indices == nullptr || rows < 0 ? unknown_size : std::max(rows, rows_reached(*indices));
    const int outer_axes = node.input(i).shape().rank();
    const PartialShape& data = node.input(count + i).shape();
    if (outer_axes >= 0 && data.has_rank()) row = refine(row, subshape(data.sizes(), outer_axes));
  }
  return stacked_shape(rows, row);
}

/// Later slices replace earlier ones, and rows that no index names are zeros.
Tensor stitch_rows(KernelCall& call) {
  const int count = call.input_count() / 2;
  if (count == 0) throw Error("there is no data to stitch");
  std::int64_t rows = 0;
  for (int i = 0; i < count; ++i) rows = std::max(rows, rows_reached(call.input(i)));
  const Tensor& first = call.input(count);
  Tensor result = allocate_zeros(
      call, first.dtype(), join_shapes({rows}, subshape(first.shape(), call.input(0).rank())));
  for (int i = 0; i < count; ++i) {
    scatter_slices(call, result, SliceFinder::of_rows(result.shape(), call.input(i)),
                   call.input(count + i), ScatterMode::assign);
  }
  return result;
}

}  // namespace

void add_gather_ops(OpRegistry& ops) {
  ops.add({.name = "Gather",
           .inputs = {"params: Tparams", "indices: Tindices"},
           .outputs = {"output: Tparams"},
           .defaults = {{"validate_indices", true}},
           .shape = gather_rows_shape,
           .kernel = gather_input_rows});
  ops.add({.name = "GatherV2",
           .inputs = {"params: Tparams", "indices: Tindices", "axis: Taxis"},
           .outputs = {"output: Tparams"},
           .defaults = {{"batch_dims", 0}},
           .shape = gather_along_shape,
           .kernel = with_attrs<gather_along>("batch_dims")});
  ops.add({.name = "GatherNd",
           .inputs = {"params: Tparams", "indices: Tindices"},
           .outputs = {"output: Tparams"},
           .defaults = {{"bad_indices_policy", ""}},
           .shape = gather_nd_shape,
           .kernel = make_gather_nd_kernel});
  ops.add({.name = "ScatterNd",
           .inputs = {"indices: Tindices", "updates: T", "shape: Tindices"},
           .outputs = {"output: T"},
           .defaults = {{"bad_indices_policy", ""}},
           .shape = shape_given_by<2>,
           .kernel = make_scatter_nd_kernel});
  ops.add(tensor_scatter_op("TensorScatterUpdate", ScatterMode::assign));
  ops.add(tensor_scatter_op("TensorScatterAdd", ScatterMode::add));
  ops.add(tensor_scatter_op("TensorScatterSub", ScatterMode::subtract));
  ops.add({.name = "SparseTensorDenseAdd",
           .inputs = {"a_indices: Tindices", "a_values: T", "a_shape: Tindices", "b: T"},
           .outputs = {"output: T"},
           .shape = same_shape_as<3>,
           .kernel = add_sparse_to_dense});
  ops.add({.name = "DynamicStitch",
           .inputs = {"indices: N * int32", "data: N * T"},
           .outputs = {"merged: T"},
           .shape = stitch_shape,
           .kernel = stitch_rows});
}

}  // namespace sluice

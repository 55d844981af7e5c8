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

/// The slices of `params` at some offsets, which take the place of its axes in [first, last).
Term gathered(Term params, Term offsets, int first, int last) {
  const StridedRegion whole = StridedRegion::whole(params.shape());
  StridedRegion region{subshape(whole.sizes, 0, first), subshape(whole.strides, 0, first)};
  Shape column = offsets.shape();
  for (const std::int64_t size : offsets.shape()) region.add_axis(size, 0);
  for (int axis = last; axis < params.rank(); ++axis) {
    region.add_axis(whole.sizes[axis], whole.strides[axis]);
    column.push_back(1);
  }
  return params.view(region, offsets.reshaped(column).broadcast_to(region.sizes));
}

/// Checks indices into an axis, which are from that input, and gives their offsets.
Term checked_offsets(Describer& op, int input, Term indices, const Shape& shape, int axis) {
  if (shape.element_count() == 0 || indices.size() == 0) throw Declined();
  const Term wide = indices.to(DType::int64);
  expect_type<Indices>(indices.dtype());
  op.expect(is_index(wide, op.offset(shape[axis])).all(), {input});
  return wide * count_in(shape, axis + 1);
}

/// Likewise for tuples of indices along the last axis of an input.
Term checked_tuple_offsets(Describer& op, int input, const Shape& shape) {
  const Term tuples = op.input(input);
  const int last = tuples.rank() - 1;
  if (last < 0 || tuples.size() == 0 || tuples.shape()[last] > shape.rank()) throw Declined();
  const StridedRegion whole = StridedRegion::whole(tuples.shape());
  Term offsets = op.offset(0);
  for (int axis = 0; axis < tuples.shape()[last]; ++axis) {
    const Term indices =
        tuples.view({subshape(whole.sizes, 0, last), subshape(whole.strides, 0, last), axis});
    offsets = offsets + checked_offsets(op, input, indices, shape, axis);
  }
  return offsets;
}

Term describe_gather(Describer& op, std::int64_t batch_axes) {
  if (batch_axes != 0) throw Declined();
  const Term params = op.input(0);
  const std::int64_t given =
      op.input_count() > 2 ? read_lone_integer(op.known_input(2), "the axis") : 0;
  const int axis = checked_axis(given, params.rank());
  return gathered(params, checked_offsets(op, 1, op.input(1), params.shape(), axis), axis,
                  axis + 1);
}

/// Each slice is an update of its own, so there may be only a few.
Term describe_scatter(Describer& op, Term target, int tuples, Term updates, ScatterMode mode) {
  constexpr std::int64_t most_slices = 8;
  const Term offsets = checked_tuple_offsets(op, tuples, target.shape());
  const Shape slice =
      subshape(target.shape(), static_cast<int>(op.input(tuples).size() / offsets.size()));
  if (offsets.size() > most_slices || updates.shape() != join_shapes(offsets.shape(), slice) ||
      (target.dtype() == DType::boolean && mode != ScatterMode::assign)) {
    throw Declined();
  }
  const StridedRegion region = StridedRegion::whole(slice);
  for (std::int64_t i = 0; i < offsets.size(); ++i) {
    const Term offset = offsets.element(i);
    Term value = updates.view({region.sizes, region.strides, i * slice.element_count()});
    if (mode == ScatterMode::add) value = target.view(region, offset) + value;
    if (mode == ScatterMode::subtract) value = target.view(region, offset) - value;
    target = target.updated(region, value, offset);
  }
  return target;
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
  const bool ignores = ignores_bad_indices(node);
  const auto compute = [ignores](KernelCall& call) {
    return gather_tuples(call, call.input(0), call.input(1), ignores);
  };
  if (ignores) return compute;
  return described(compute, [](Describer& op) {
    const Term offsets = checked_tuple_offsets(op, 1, op.input(0).shape());
    return gathered(op.input(0), offsets, 0, static_cast<int>(op.input(1).size() / offsets.size()));
  });
}

Tensor scattered(const KernelCall& call, Tensor target, const Tensor& indices,
                 const Tensor& updates, ScatterMode mode, bool ignores_bad) {
  const auto slices = SliceFinder::of_tuples(target.shape(), indices);
  if (!ignores_bad) slices.check();
  scatter_slices(call, target, slices, updates, mode);
  return target;
}

Kernel make_scatter_nd_kernel(const Node& node) {
  const bool ignores = ignores_bad_indices(node);
  const auto compute = [ignores](KernelCall& call) {
    const Tensor& updates = call.input(1);
    Tensor zeros = allocate_zeros(call, updates.dtype(), read_sizes(call.input(2), "the shape"));
    return scattered(call, std::move(zeros), call.input(0), updates, ScatterMode::add, ignores);
  };
  if (ignores) return compute;
  return described(compute, [](Describer& op) {
    const Term zeros = op.zeros(op.input(1).dtype(), read_sizes(op.known_input(2), "the shape"));
    return describe_scatter(op, zeros, 0, op.input(1), ScatterMode::add);
  });
}

Kernel tensor_scatter_kernel(const Node& node, ScatterMode mode) {
  const bool ignores = ignores_bad_indices(node);
  const auto compute = [mode, ignores](KernelCall& call) {
    return scattered(call, call.take(0), call.input(1), call.input(2), mode, ignores);
  };
  const bool is_extreme = mode == ScatterMode::minimum || mode == ScatterMode::maximum;
  if (ignores || is_extreme) return with_traits(compute, {.updates_input = true});
  return described_update(compute, [mode](Describer& op) {
    return describe_scatter(op, op.input(0), 1, op.input(2), mode);
  });
}

OpDef tensor_scatter_op(const char* name, ScatterMode mode) {
  return {.name = name,
          .inputs = {"tensor: T", "indices: Tindices", "updates: T"},
          .outputs = {"output: T"},
          .defaults = {{"bad_indices_policy", ""}},
          .shape = same_shape_as<0>,
          .kernel = [mode](const Node& node) { return tensor_scatter_kernel(node, mode); }};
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

PartialShape partition_shape(const Node& node) {
  const PartialShape& data = node.input(0).shape();
  const int outer_axes = node.input(1).shape().rank();
  if (!data.has_rank() || outer_axes < 0) return {};
  return stacked_shape(unknown_size, subshape(data.sizes(), outer_axes));
}

/// Gives each output the slices that have its number, in order.
void partition_rows(KernelCall& call) {
  const Tensor& data = call.input(0);
  const Tensor& numbers = call.input(1);
  expect_shape(numbers, subshape(data.shape(), 0, numbers.rank()), "the partitions");
  const Tensor rows =
      data.reshaped(join_shapes({numbers.size()}, subshape(data.shape(), numbers.rank())));
  std::vector<Positions> parts(call.output_count(), Positions(call));
  for (std::int64_t row = 0; const std::int32_t number : numbers.values<std::int32_t>()) {
    parts[checked_index(number, call.output_count(), "a partition")].push_back(row++);
  }
  for (int port = 0; port < call.output_count(); ++port)
    call.set_output(port, take_rows(call, rows, parts[port]));
}

/// Despite its name, such an op changes its input only if nothing else can see that.
OpDef row_update_op(const char* name, ScatterMode mode) {
  const auto compute = [mode](KernelCall& call) {
    Tensor target = call.take(0);
    const auto slices = SliceFinder::of_rows(target.shape(), call.input(1));
    slices.check();
    scatter_slices(call, target, slices, call.input(2), mode);
    return target;
  };
  return {.name = name,
          .inputs = {"x: T", "i: int32", "v: T"},
          .outputs = {"y: T"},
          .shape = same_shape_as<0>,
          .kernel = with_traits(compute, {.updates_input = true})};
}

}  // namespace

void add_gather_ops(OpRegistry& ops) {
  ops.add({.name = "Gather",
           .inputs = {"params: Tparams", "indices: Tindices"},
           .outputs = {"output: Tparams"},
           .defaults = {{"validate_indices", true}},
           .shape = gather_rows_shape,
           .kernel =
               described(gather_input_rows, [](Describer& op) { return describe_gather(op, 0); })});
  ops.add({.name = "GatherV2",
           .inputs = {"params: Tparams", "indices: Tindices", "axis: Taxis"},
           .outputs = {"output: Tparams"},
           .defaults = {{"batch_dims", 0}},
           .shape = gather_along_shape,
           .kernel = described_with_attrs<gather_along, describe_gather>("batch_dims")});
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
  ops.add(tensor_scatter_op("TensorScatterMin", ScatterMode::minimum));
  ops.add(tensor_scatter_op("TensorScatterMax", ScatterMode::maximum));
  OpDef older = tensor_scatter_op("ScatterNdNonAliasingAdd", ScatterMode::add);
  older.inputs[0] = "input: T";
  ops.add(std::move(older));
  ops.add(row_update_op("InplaceUpdate", ScatterMode::assign));
  ops.add(row_update_op("InplaceAdd", ScatterMode::add));
  ops.add(row_update_op("InplaceSub", ScatterMode::subtract));
  ops.add({.name = "SparseTensorDenseAdd",
           .inputs = {"a_indices: Tindices", "a_values: T", "a_shape: Tindices", "b: T"},
           .outputs = {"output: T"},
           .shape = same_shape_as<3>,
           .kernel = add_sparse_to_dense});
  for (const char* name : {"DynamicStitch", "ParallelDynamicStitch"}) {
    ops.add({.name = name,
             .inputs = {"indices: N * int32", "data: N * T"},
             .outputs = {"merged: T"},
             .shape = stitch_shape,
             .kernel = stitch_rows});
  }
  ops.add({.name = "DynamicPartition",
           .inputs = {"data: T", "partitions: int32"},
           .outputs = {"outputs: num_partitions * T"},
           .shape = partition_shape,
           .kernel = partition_rows});
}

}  // namespace sluice

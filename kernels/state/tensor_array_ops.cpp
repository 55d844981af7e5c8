/// The TensorArray ops. Their flow is a float that means nothing, and only puts them in order.

#include "core/ops/run_context.h"
#include "core/values/tensor_buffer.h"
#include "kernels/state/rows.h"
#include "kernels/state/tensor_array.h"
#include "kernels/support/arguments.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

constexpr float array_flow = 0;

TensorArray& array_in(const KernelCall& call) { return object_of<TensorArray>(call.input(0)); }

void new_array_types(const Node& node, std::span<ValueType> outputs) {
  outputs[0].shape = outputs[1].shape = Shape{};
  outputs[0].held_dtype = node.attr<DType>("dtype");
  outputs[0].held_shape = node.attr<PartialShape>("element_shape");
}

Kernel make_new_array_kernel(const Node& node) {
  const TensorArray::Options options = {
      .element_dtype = node.attr<DType>("dtype"),
      .element_shape = node.attr<PartialShape>("element_shape"),
      .grows = node.attr<bool>("dynamic_size"),
      .clears_after_read = node.attr<bool>("clear_after_read"),
      .has_identical_shapes = node.attr<bool>("identical_element_shapes")};
  return [options](KernelCall& call) {
    call.set_output(0, make_object<TensorArray>(call.context().memory(), options,
                                                read_count(call.input(0), "the size")));
    call.set_output(1, array_flow);
  };
}

Kernel make_gradient_array_kernel(const Node& node) {
  const bool prepends = node.inputs().size() > 2;
  const auto find = [prepends, source = node.attr<std::string>("source")](KernelCall& call) {
    const Shape leading = prepends ? read_sizes(call.input(2), "shape_to_prepend") : Shape();
    call.set_output(0, array_in(call).gradient(call, source, leading));
    call.set_output(1, array_flow);
  };
  return with_traits(find, {.is_idempotent = !prepends});
}

Tensor write_to_array(KernelCall& call) {
  const std::int64_t index = read_integer(call.input(1), "the index");
  Tensor value = call.take(2);
  compact(value, call.context().memory());
  array_in(call).write(call, index, std::move(value));
  return array_flow;
}

Tensor scatter_to_array(KernelCall& call) {
  TensorArray& array = array_in(call);
  if (are_rows_in_order(call.input(2), call.input(1)) && array.write_all(call, call.input(2))) {
    return array_flow;
  }
  scatter_rows(call, call.input(2), call.input(1),
               [&](std::int64_t index, Tensor row) { array.write(call, index, std::move(row)); });
  return array_flow;
}

Tensor split_to_array(KernelCall& call) {
  TensorArray& array = array_in(call);
  if (call.input(2).size() < array.size() && !array.grows()) {
    throw error("{} lengths are too few for a {}", call.input(2).size(), array.describe());
  }
  split_rows(call, call.input(1), call.input(2),
             [&](std::int64_t index, Tensor part) { array.write(call, index, std::move(part)); });
  return array_flow;
}

Tensor read_from_array(KernelCall& call, DType dtype) {
  return array_in(call).read(call, read_integer(call.input(1), "the index"), dtype);
}

PartialShape gathered_array_shape(const Node& node) {
  return stacked_shape(node.input(1).shape()[0],
                       refine(held_element_shape(node), node.attr<PartialShape>("element_shape")));
}

Tensor gather_from_array(KernelCall& call, DType dtype, const PartialShape& declared) {
  TensorArray& array = array_in(call);
  const auto indices = read_row_indices(call.input(1));
  const PartialShape known = array.refine_shape(dtype, declared);
  if (indices.empty()) return call.allocate(dtype, with_axis(shape_of_unwritten(known), 0, 0));
  if (std::ssize(indices) == array.size() && is_count(call.input(1))) {
    if (std::optional<Tensor> rows = array.read_all(call)) return *std::move(rows);
  }
  const Tensor first = array.read(call, indices[0], dtype);
  RowStacker stacker(call, dtype, std::ssize(indices), refine(known, first.shape()).sizes());
  stacker.put(0, first);
  for (std::int64_t i = 1; i < std::ssize(indices); ++i) {
    stacker.put(i, array.read(call, indices[i], dtype));
  }
  return std::move(stacker).finish();
}

void concat_array(KernelCall& call, DType dtype, const PartialShape& row) {
  TensorArray& array = array_in(call);
  concat_rows(call, dtype, array.size(), refine(row, row_shape(array.refine_shape(dtype, {}))),
              [&](std::int64_t index) { return array.read(call, index, dtype); });
}

Tensor size_of_array(KernelCall& call) { return static_cast<std::int32_t>(array_in(call).size()); }

void close_array(KernelCall& call) { array_in(call).close(); }

// The descriptions of the ops that loops use.

RowsDescriber& described_array(Describer& op) {
  return op.rows_input(0, SequenceFacts::Kind::array);
}

Term describe_array_write(Describer& op) {
  RowsDescriber& array = described_array(op);
  const Term index = read_index(op, 1);
  const Term size = array.size();
  if (array.facts().grows) {
    array.make_room(index, {1});
    array.set_size(apply(ir::Primitive::maximum, size, index + 1));
  } else {
    op.expect(is_index(index, size), {1});
  }
  const Term mark = array.mark(index);
  Term value = op.input(2);
  if (array.facts().is_gradient) {
    if (!is_floating(value.dtype())) throw Declined();
    op.expect(mark < PackedRows::was_read, {1});
    array.expect_type({value.dtype(), value.shape()});
    value = choose(mark == PackedRows::set, array.read(index).payload + value, value);
  } else {
    op.expect(mark == PackedRows::unset, {1});
  }
  array.write(index, {.payload = value});
  return op.constant(array_flow);
}

Wrapped describe_array_read(Describer& op, DType dtype) {
  RowsDescriber& array = described_array(op);
  if (array.facts().element_dtype != dtype || !(array.facts().is_full || array.knows_shape())) {
    throw Declined();
  }
  const Term index = read_index(op, 1);
  op.expect(is_index(index, array.size()), {1});
  const Term mark = array.mark(index);
  if (array.facts().clears_after_read) op.expect(mark < PackedRows::was_read, {1});
  const Wrapped element = array.read(index);
  array.set_mark(index, mark | PackedRows::was_read);
  return element;
}

Term describe_array_size(Describer& op) { return described_array(op).size().to(DType::int32); }

}  // namespace

void add_tensor_array_ops(OpRegistry& ops) {
  const auto add = [&](OpDef op) {
    op.stateful = true;
    ops.add(std::move(op));
  };
  add({.name = "TensorArrayV3",
       .inputs = {"size: int32"},
       .outputs = {"handle: resource", "flow: float32"},
       .defaults = {{"element_shape", PartialShape()},
                    {"dynamic_size", false},
                    {"clear_after_read", true},
                    {"identical_element_shapes", false},
                    {"tensor_array_name", ""}},
       .shape = new_array_types,
       .kernel = make_new_array_kernel});
  const OpDef gradient = {.name = "TensorArrayGradV3",
                          .inputs = {"handle: resource", "flow_in: float32"},
                          .outputs = {"grad_handle: resource", "flow_out: float32"},
                          .shape = scalar_shape,
                          .kernel = make_gradient_array_kernel};
  add(gradient);
  add(with_extra_input(gradient, "TensorArrayGradWithShape", "shape_to_prepend: int32"));
  const auto add_writer = [&](const char* name, const char* first, const char* second, auto write) {
    add({.name = name,
         .inputs = {"handle: resource", first, second, "flow_in: float32"},
         .outputs = {"flow_out: float32"},
         .shape = scalar_shape,
         .kernel = std::move(write)});
  };
  add_writer("TensorArrayWriteV3", "index: int32", "value: T",
             described(write_to_array, describe_array_write));
  add_writer("TensorArrayScatterV3", "indices: int32", "value: T", scatter_to_array);
  add_writer("TensorArraySplitV3", "value: T", "lengths: int64", split_to_array);
  add({.name = "TensorArrayReadV3",
       .inputs = {"handle: resource", "index: int32", "flow_in: float32"},
       .outputs = {"value: dtype"},
       .shape = held_element_shape,
       .kernel = described_with_attrs<read_from_array, describe_array_read>("dtype")});
  add({.name = "TensorArrayGatherV3",
       .inputs = {"handle: resource", "indices: int32", "flow_in: float32"},
       .outputs = {"value: dtype"},
       .defaults = {{"element_shape", PartialShape()}},
       .shape = gathered_array_shape,
       .kernel = with_attrs<gather_from_array>("dtype", "element_shape")});
  add({.name = "TensorArrayConcatV3",
       .inputs = {"handle: resource", "flow_in: float32"},
       .outputs = {"value: dtype", "lengths: int64"},
       .defaults = {{"element_shape_except0", PartialShape()}},
       .shape = concat_rows_types,
       .kernel = with_attrs<concat_array>("dtype", "element_shape_except0")});
  add({.name = "TensorArraySizeV3",
       .inputs = {"handle: resource", "flow_in: float32"},
       .outputs = {"size: int32"},
       .shape = scalar_shape,
       .kernel = described(size_of_array, describe_array_size)});
  add({.name = "TensorArrayCloseV3", .inputs = {"handle: resource"}, .kernel = close_array});
}

}  // namespace sluice

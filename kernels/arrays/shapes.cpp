/// Ops that read a tensor's shape, or change it without moving an element.

#include "kernels/support/shapes.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "core/values/storage.h"
#include "kernels/support/arguments.h"
#include "kernels/support/broadcast.h"
#include "kernels/support/families.h"

namespace sluice {
namespace {

void shape_vector_types(const Node& node, std::span<ValueType> outputs) {
  for (int i = 0; i < node.output_count(); ++i) {
    outputs[i].held_shape = node.input(i).shape();
    outputs[i].shape = {node.input(i).shape().rank()};
  }
}

void shapes_of_inputs(KernelCall& call, DType dtype) {
  for (int i = 0; i < call.input_count(); ++i) {
    call.set_output(i, integer_vector(call, dtype, call.input(i).shape()));
  }
}

void describe_shapes(Describer& op, DType dtype) {
  for (int i = 0; i < op.input_count(); ++i) {
    op.set_output(i, integer_vector(op, dtype, op.input(i).shape()));
  }
}

Term describe_size(Describer& op, DType dtype) {
  return integer_vector(op, dtype, {op.input(0).size()}).element(0);
}

Tensor size_of_input(KernelCall& call, DType dtype) {
  return with_shape(integer_vector(call, dtype, std::array{call.input(0).size()}), {});
}

/// Fills in a lone unknown size, if the others and the number of elements settle it.
Shape with_size_inferred(Shape sizes, std::int64_t element_count) {
  const auto* open = std::find(sizes.begin(), sizes.end(), unknown_size);
  if (open == sizes.end() || element_count < 0) return sizes;
  const auto axis = static_cast<int>(open - sizes.begin());
  const std::int64_t others = count_in(without_axis(sizes, axis));
  if (others > 0 && element_count % others == 0) sizes[axis] = element_count / others;
  return sizes;
}

PartialShape reshape_shape(const Node& node) {
  const PartialShape& input = node.input(0).shape();
  PartialShape wanted = value_as_shape(node.input(1));
  if (!wanted.has_rank() || !input.has_rank()) return wanted;
  return with_size_inferred(wanted.sizes(), count_in(input.sizes()));
}

Shape without_empty_axes(const Shape& shape) {
  Shape sizes = shape;
  for (int axis = 0; axis < shape.rank(); ++axis) sizes[axis] += sizes[axis] == 0 ? 1 : 0;
  return sizes;
}

Tensor reshape_tensor(KernelCall& call) {
  const Tensor& input = call.input(0);
  const Shape wanted = read_integers(call.input(1), "the shape");
  Shape sizes = with_size_inferred(wanted, input.size());
  if (input.size() == 0) {
    // Beside an axis of size 0 any size would do, so -1 stands for what the other axes leave over.
    const Shape inferred =
        with_size_inferred(without_empty_axes(sizes), count_in(without_empty_axes(input.shape())));
    for (int axis = 0; axis < sizes.rank(); ++axis) {
      if (sizes[axis] == unknown_size) sizes[axis] = inferred[axis];
    }
  }
  if (count_in(sizes) != input.size()) {
    throw error("{} cannot take the shape {}", describe(input), wanted)
        .with_fix(fmt::format("give sizes whose product is {}; one may be -1", input.size()));
  }
  return with_shape(call.take(0), std::move(sizes));
}

Term describe_reshape(Describer& op) {
  const Term input = op.input(0);
  if (input.size() == 0) throw Declined();
  return input.reshaped(
      with_size_inferred(read_integers(op.known_input(1), "the shape"), input.size()));
}

Shape expanded(const Shape& shape, std::int64_t axis) {
  return with_axis(shape, checked_axis(axis, shape.rank() + 1), 1);
}

PartialShape expand_dims_shape(const Node& node) {
  const PartialShape& input = node.input(0).shape();
  if (!input.has_rank()) return {};
  const std::optional<std::int64_t> axis = constant_integer(node, 1);
  return axis ? expanded(input.sizes(), *axis) : PartialShape::of_rank(input.rank() + 1);
}

Tensor expand_tensor_dims(KernelCall& call) {
  Shape shape = expanded(call.input(0).shape(), read_lone_integer(call.input(1), "the axis"));
  return with_shape(call.take(0), std::move(shape));
}

Term describe_expand_dims(Describer& op) {
  const Term input = op.input(0);
  return input.reshaped(expanded(input.shape(), read_lone_integer(op.known_input(1), "the axis")));
}

/// Drops the listed axes, or else all those of size 1.
Shape squeezed(const Shape& shape, std::span<const std::int64_t> axes) {
  std::array<bool, Shape::max_rank> is_listed{};
  for (const std::int64_t axis : axes) is_listed[checked_axis(axis, shape.rank())] = true;
  Shape sizes;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (axes.empty() ? shape[axis] != 1 : !is_listed[axis]) {
      sizes.push_back(shape[axis]);
    } else if (shape[axis] >= 0 && shape[axis] != 1) {
      throw error("axis {} of the shape {} cannot be dropped, as its size is not 1", axis, shape);
    }
  }
  return sizes;
}

PartialShape squeeze_shape(const Node& node) {
  const PartialShape& input = node.input(0).shape();
  const auto& axes = node.attr<std::vector<std::int64_t>>("squeeze_dims");
  if (!input.has_rank() || (axes.empty() && !input.is_complete())) return {};
  return squeezed(input.sizes(), axes);
}

Tensor squeeze_axes(KernelCall& call, const std::vector<std::int64_t>& axes) {
  Shape shape = squeezed(call.input(0).shape(), axes);
  return with_shape(call.take(0), std::move(shape));
}

Term describe_squeeze(Describer& op, const std::vector<std::int64_t>& axes) {
  return op.input(0).reshaped(squeezed(op.input(0).shape(), axes));
}

/// A wider type takes up the last axis, and a narrower one adds an axis.
Shape bitcast_sizes(const Shape& shape, DType from, DType to) {
  if (!is_plain(from) || !is_plain(to) || (to == DType::boolean && from != to)) {
    throw error("the bits of {} cannot be read as {}", from, to);
  }
  const auto from_bytes = static_cast<std::int64_t>(size_of(from));
  const auto to_bytes = static_cast<std::int64_t>(size_of(to));
  if (from_bytes == to_bytes) return shape;
  if (from_bytes > to_bytes) return join_shapes(shape, {from_bytes / to_bytes});
  const int last = shape.rank() - 1;
  if (last < 0 || (shape[last] >= 0 && shape[last] != to_bytes / from_bytes)) {
    throw error("to be read as {}, {}{} needs a last axis of size {}", to, from, shape,
                to_bytes / from_bytes);
  }
  return without_axis(shape, last);
}

PartialShape bitcast_shape(const Node& node) {
  const Value input = node.input(0);
  if (!input.shape().has_rank()) return {};
  return bitcast_sizes(input.shape().sizes(), input.dtype(), node.attr<DType>("type"));
}

Tensor bitcast(KernelCall& call, DType dtype) {
  const Tensor& input = call.input(0);
  Tensor result = call.allocate(dtype, bitcast_sizes(input.shape(), input.dtype(), dtype));
  std::memcpy(result.mutable_data(), input.data(), result.size() * size_of(dtype));
  return result;
}

void input_types_passed_on(const Node& node, std::span<ValueType> outputs) {
  for (int i = 0; i < node.output_count(); ++i) {
    outputs[i] = node.input(i).type();
    outputs[i].is_ref = false;
  }
}

void pass_inputs_on(KernelCall& call) {
  for (int i = 0; i < call.input_count(); ++i) call.set_output(i, call.take(i));
}

void describe_passing_on(Describer& op) {
  for (int i = 0; i < op.input_count(); ++i) op.forward(i, i);
}

PartialShape ensured_shape(const Node& node) {
  return refine(node.attr<PartialShape>("shape"), node.input(0).shape());
}

Tensor ensure_shape(KernelCall& call, const PartialShape& shape) {
  if (!shape.is_compatible_with(call.input(0).shape())) {
    throw error("{} does not have the shape {}", describe(call.input(0)), shape);
  }
  return call.take(0);
}

Term describe_ensured(Describer& op, const PartialShape& shape) {
  if (!shape.is_compatible_with(op.input(0).shape())) throw Declined();
  return op.input(0);
}

PartialShape broadcast_args_shape(const Node& node) {
  const std::int64_t a = node.input(0).shape()[0];
  const std::int64_t b = node.input(1).shape()[0];
  return {a < 0 || b < 0 ? unknown_size : std::max(a, b)};
}

Tensor broadcast_args(KernelCall& call) {
  const Shape shape = broadcast(read_sizes(call.input(0), "s0"), read_sizes(call.input(1), "s1"));
  return integer_vector(call, call.input(0).dtype(), shape);
}

/// For each operand, the axes of the result over which its gradient is summed.
void broadcast_gradient_args(KernelCall& call) {
  const std::array operands = {read_sizes(call.input(0), "s0"), read_sizes(call.input(1), "s1")};
  const int rank = broadcast(operands[0], operands[1]).rank();
  for (int i = 0; i < 2; ++i) {
    const int missing = rank - operands[i].rank();
    Shape axes;
    for (int axis = 0; axis < rank && operands[0] != operands[1]; ++axis) {
      if (axis < missing || operands[i][axis - missing] == 1) axes.push_back(axis);
    }
    call.set_output(i, integer_vector(call, call.input(0).dtype(), axes));
  }
}

void add_shape_reading_ops(OpRegistry& ops) {
  ops.add({.name = "Shape",
           .inputs = {"input: T"},
           .outputs = {"output: out_type"},
           .defaults = {{"out_type", DType::int32}},
           .shape = shape_vector_types,
           .kernel = described_with_attrs<shapes_of_inputs, describe_shapes>("out_type")});
  ops.add({.name = "ShapeN",
           .inputs = {"input: N * T"},
           .outputs = {"output: N * out_type"},
           .defaults = {{"out_type", DType::int32}},
           .shape = shape_vector_types,
           .kernel = described_with_attrs<shapes_of_inputs, describe_shapes>("out_type")});
  ops.add({.name = "Size",
           .inputs = {"input: T"},
           .outputs = {"output: out_type"},
           .defaults = {{"out_type", DType::int32}},
           .shape = scalar_shape,
           .kernel = described_with_attrs<size_of_input, describe_size>("out_type")});
  ops.add({.name = "Rank",
           .inputs = {"input: T"},
           .outputs = {"output: int32"},
           .shape = scalar_shape,
           .kernel = described([](KernelCall& call) { return call.input(0).rank(); },
                               [](Describer& op) { return op.constant(op.input(0).rank()); })});
  ops.add({.name = "BroadcastArgs",
           .inputs = {"s0: T", "s1: T"},
           .outputs = {"r0: T"},
           .defaults = {{"T", DType::int32}},
           .shape = broadcast_args_shape,
           .kernel = broadcast_args});
  ops.add({.name = "BroadcastGradientArgs",
           .inputs = {"s0: T", "s1: T"},
           .outputs = {"r0: T", "r1: T"},
           .defaults = {{"T", DType::int32}},
           .shape = any_vector_shape,
           .kernel = broadcast_gradient_args});
}

}  // namespace

void add_shape_ops(OpRegistry& ops) {
  add_shape_reading_ops(ops);
  ops.add({.name = "Reshape",
           .inputs = {"tensor: T", "shape: Tshape"},
           .outputs = {"output: T"},
           .defaults = {{"Tshape", DType::int32}},
           .shape = reshape_shape,
           .kernel = described(reshape_tensor, describe_reshape)});
  ops.add({.name = "ExpandDims",
           .inputs = {"input: T", "dim: Tdim"},
           .outputs = {"output: T"},
           .defaults = {{"Tdim", DType::int32}},
           .shape = expand_dims_shape,
           .kernel = described(expand_tensor_dims, describe_expand_dims)});
  ops.add({.name = "Squeeze",
           .inputs = {"input: T"},
           .outputs = {"output: T"},
           .defaults = {{"squeeze_dims", std::vector<std::int64_t>()}},
           .shape = squeeze_shape,
           .kernel = described_with_attrs<squeeze_axes, describe_squeeze>("squeeze_dims")});
  ops.add({.name = "Bitcast",
           .inputs = {"input: T"},
           .outputs = {"output: type"},
           .shape = bitcast_shape,
           .kernel = with_attrs<bitcast>("type")});
  ops.add({.name = "IdentityN",
           .inputs = {"input: T..."},
           .outputs = {"output: T..."},
           .shape = input_types_passed_on,
           .kernel = described(pass_inputs_on, describe_passing_on)});
  ops.add({.name = "EnsureShape",
           .inputs = {"input: T"},
           .outputs = {"output: T"},
           .shape = ensured_shape,
           .kernel = described_with_attrs<ensure_shape, describe_ensured>("shape")});
}

}  // namespace sluice

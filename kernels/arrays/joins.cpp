/// Ops that join tensors along an axis, or take them apart.

#include <algorithm>
#include <optional>

#include "core/graph/graph_data.h"
#include "kernels/support/arguments.h"
#include "kernels/support/copying.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

/// Copies `count` inputs side by side along an axis of a new tensor.
Tensor join_inputs(const KernelCall& call, int first, int count, int axis, Shape shape) {
  Tensor result = call.allocate(call.input(first).dtype(), std::move(shape));
  if (result.size() == 0) return result;
  const std::int64_t rows = count_in(result.shape(), 0, axis);
  const std::int64_t row_length = count_in(result.shape(), axis);
  std::int64_t column = 0;
  for (int i = first; i < first + count; ++i) {
    const RunCopier copy(call.input(i), result);
    const std::int64_t width = count_in(call.input(i).shape(), axis);
    if (width == 1 && rows > 64) {  // A strided copy is slower to start, but has a tighter loop.
      write_region(result, {{rows}, {row_length}, column}, call.input(i));
    } else {
      for (std::int64_t row = 0; row < rows && width > 0; ++row) {
        copy(row * width, row * row_length + column, width);
      }
    }
    column += width;
  }
  return result;
}

/// The same for a description.
Term join_terms(Describer& op, const std::vector<Term>& parts, int axis, const Shape& shape) {
  Term result = op.undefined(parts[0].dtype(), shape);
  std::int64_t first = 0;
  for (const Term part : parts) {
    StridedRegion region = StridedRegion::whole(shape);
    region.narrow(axis, first, part.shape()[axis]);
    result = result.updated(region, part);
    first += part.shape()[axis];
  }
  return result;
}

/// Sets each output to the next part of an array, which is count_of(port) long on that axis.
template <class F>
void split_term(Describer& op, Term whole, int axis, bool keeps_axis, F count_of) {
  std::int64_t first = 0;
  for (int port = 0; port < op.output_count(); first += count_of(port++)) {
    StridedRegion region = StridedRegion::whole(whole.shape());
    region.narrow(axis, first, count_of(port));
    if (!keeps_axis) region = region.with_sizes(without_axis(whole.shape(), axis));
    op.set_output(port, whole.view(region));
  }
}

/// The axis in an input, if it is a constant.
std::optional<int> constant_axis(const Node& node, int input, int rank) {
  const std::optional<std::int64_t> axis = constant_integer(node, input);
  return axis ? std::optional(checked_axis(*axis, rank)) : std::nullopt;
}

/// Tells whether the inputs are integers of that rank, and so few that they may be the sizes of a
/// shape.
bool may_hold_sizes(std::span<const Value> inputs, int rank) {
  return Indices::contains(inputs[0].dtype()) && inputs.size() <= Shape::max_rank &&
         std::ranges::all_of(inputs, [&](Value input) {
           return input.shape().rank() == rank && input.shape()[0] <= Shape::max_rank;
         });
}

PartialShape values_as_shape(std::span<const Value> inputs) {
  Shape sizes;
  for (const Value input : inputs) {
    const PartialShape part = value_as_shape(input);
    if (!part.has_rank() || sizes.rank() + part.rank() > Shape::max_rank) return {};
    sizes = join_shapes(std::move(sizes), part.sizes());
  }
  return sizes;
}

void extend_along(int axis, Shape& total, const Shape& part) {
  bool fits = total.rank() == part.rank();
  for (int other = 0; fits && other < total.rank(); ++other) {
    fits = other == axis || total[other] == part[other] || total[other] < 0 || part[other] < 0;
    if (fits && other != axis) total[other] = std::max(total[other], part[other]);
  }
  if (!fits) {
    throw error("the shapes {} and {} cannot be joined along axis {}", total, part, axis)
        .with_fix("make their other axes equal");
  }
  total[axis] = add_sizes(total[axis], part[axis]);
}

/// Concat has its axis before the values, and ConcatV2 after them.
enum class AxisInput { first, last };

template <AxisInput place>
void concat_type(const Node& node, std::span<ValueType> outputs) {
  const auto count = static_cast<int>(node.inputs().size()) - 1;
  const auto parts = node.inputs().subspan(place == AxisInput::first ? 1 : 0, count);
  int rank = -1;
  for (const Value part : parts) rank = std::max(rank, part.shape().rank());
  if (rank < 1) return;
  const PartialShape unknown = PartialShape::of_rank(rank);
  outputs[0].shape = unknown;
  const auto axis = constant_axis(node, place == AxisInput::first ? 0 : count, rank);
  if (!axis) return;
  Shape total = unknown.sizes();
  total[*axis] = 0;
  for (const Value part : parts) extend_along(*axis, total, refine(part.shape(), unknown).sizes());
  outputs[0].shape = total;
  if (may_hold_sizes(parts, 1)) outputs[0].held_shape = values_as_shape(parts);
}

template <AxisInput place>
Tensor concat_inputs(KernelCall& call) {
  const int count = call.input_count() - 1;
  const int first = place == AxisInput::first ? 1 : 0;
  if (count == 0) throw Error("there are no values to join");
  Shape total = call.input(first).shape();
  const Tensor& axis_input = call.input(place == AxisInput::first ? 0 : count);
  const int axis = checked_axis(read_lone_integer(axis_input, "the axis"), total.rank());
  for (int i = 1; i < count; ++i) extend_along(axis, total, call.input(first + i).shape());
  return join_inputs(call, first, count, axis, std::move(total));
}

template <AxisInput place>
Term describe_concat(Describer& op) {
  const int count = op.input_count() - 1;
  if (count == 0) throw Declined();
  std::vector<Term> parts;
  parts.reserve(count);
  for (int i = 0; i < count; ++i) parts.push_back(op.input(place == AxisInput::first ? i + 1 : i));
  Shape total = parts[0].shape();
  const Tensor& axis_input = op.known_input(place == AxisInput::first ? 0 : count);
  const int axis = checked_axis(read_lone_integer(axis_input, "the axis"), total.rank());
  for (int i = 1; i < count; ++i) extend_along(axis, total, parts[i].shape());
  return join_terms(op, parts, axis, total);
}

void concat_offset_types(const Node& node, std::span<ValueType> outputs) {
  for (int i = 0; i < node.output_count(); ++i) outputs[i].shape = {node.input(i + 1).shape()[0]};
}

/// Where each of the shapes starts in their concatenation.
void concat_offsets(KernelCall& call) {
  if (call.output_count() == 0) return;
  Shape total = read_sizes(call.input(1), "a shape");
  const int axis = checked_axis(read_integer(call.input(0), "the axis"), total.rank());
  total[axis] = 0;
  for (int i = 0; i < call.output_count(); ++i) {
    Shape offset;
    for (int other = 0; other < total.rank(); ++other) {
      offset.push_back(other == axis ? total[axis] : 0);
    }
    expect_rank(call.input(i + 1), 1, "a shape");
    extend_along(axis, total, read_sizes(call.input(i + 1), "a shape"));
    call.set_output(i, integer_vector(call, call.input(1).dtype(), offset));
  }
}

void pack_type(const Node& node, std::span<ValueType> outputs) {
  const PartialShape common = common_input_shape(node);
  if (!common.has_rank()) return;
  const int axis = checked_axis(node.attr<std::int64_t>("axis"), common.rank() + 1);
  outputs[0].shape = with_axis(common.sizes(), axis, std::ssize(node.inputs()));
  if (may_hold_sizes(node.inputs(), 0)) outputs[0].held_shape = values_as_shape(node.inputs());
}

Kernel make_pack_kernel(const Node& node) {
  if (node.inputs().empty()) throw Error("there are no values to stack");
  const auto given = node.attr<std::int64_t>("axis");
  const auto compute = [given](KernelCall& call) {
    const Shape& shape = call.input(0).shape();
    for (int i = 1; i < call.input_count(); ++i) {
      if (call.input(i).shape() == shape) continue;
      throw error("input {} has the shape {}, but input 0 has {}", i, call.input(i).shape(), shape);
    }
    const int axis = checked_axis(given, shape.rank() + 1);
    return join_inputs(call, 0, call.input_count(), axis,
                       with_axis(shape, axis, call.input_count()));
  };
  return described(compute, [given](Describer& op) {
    const Shape shape = op.input(0).shape();
    const int axis = checked_axis(given, shape.rank() + 1);
    std::vector<Term> parts;
    for (int i = 0; i < op.input_count(); ++i) {
      if (op.input(i).shape() != shape) throw Declined();
      parts.push_back(op.input(i).reshaped(with_axis(shape, axis, 1)));
    }
    return join_terms(op, parts, axis, with_axis(shape, axis, op.input_count()));
  });
}

PartialShape unpack_shape(const Node& node) {
  const PartialShape& input = node.input(0).shape();
  if (!input.has_rank()) return {};
  return without_axis(input.sizes(), checked_axis(node.attr<std::int64_t>("axis"), input.rank()));
}

/// Cuts a tensor along an axis into consecutive parts.
class AxisSplitter {
 public:
  AxisSplitter(const KernelCall& call, const Tensor& whole, int axis)
      : call_(call), whole_(whole), axis_(axis) {
    if (count_in(whole.shape(), 0, axis) == 1) view_stride_ = count_in(whole.shape(), axis + 1);
  }

  /// The next `count` positions, in a shape of their size.
  Tensor next(std::int64_t count, const Shape& shape) {
    const std::int64_t first = std::exchange(position_, position_ + count);
    if (view_stride_ > 0 && count > 0) return whole_.view(first * view_stride_, shape);
    StridedRegion region = StridedRegion::whole(whole_.shape());
    region.narrow(axis_, first, count);
    return read_region(call_, whole_, region, shape);
  }

 private:
  const KernelCall& call_;
  const Tensor& whole_;
  int axis_;
  std::int64_t position_ = 0;
  std::int64_t view_stride_ = 0;  // The elements at each position, if every part is contiguous.
};

void unpack(KernelCall& call, std::int64_t given) {
  const Tensor& input = call.input(0);
  const int axis = checked_axis(given, input.rank());
  if (input.shape()[axis] != call.output_count()) {
    throw error("axis {} of {} does not have the size {}", axis, describe(input),
                call.output_count());
  }
  const Shape shape = without_axis(input.shape(), axis);
  AxisSplitter splitter(call, input, axis);
  for (int i = 0; i < call.output_count(); ++i) call.set_output(i, splitter.next(1, shape));
}

void describe_unpack(Describer& op, std::int64_t given) {
  const Term input = op.input(0);
  const int axis = checked_axis(given, input.rank());
  if (input.shape()[axis] != op.output_count()) throw Declined();
  split_term(op, input, axis, false, [](int /*port*/) { return 1; });
}

std::int64_t equal_share(std::int64_t size, int parts) {
  if (size < 0) return unknown_size;
  if (parts == 0 || size % parts != 0) {
    throw error("an axis of size {} cannot be split into {} equal parts", size, parts);
  }
  return size / parts;
}

PartialShape split_shape(const Node& node) {
  const PartialShape& input = node.input(1).shape();
  if (!input.has_rank()) return {};
  const auto axis = constant_axis(node, 0, input.rank());
  if (!axis) return PartialShape::of_rank(input.rank());
  Shape sizes = input.sizes();
  sizes[*axis] = equal_share(sizes[*axis], node.output_count());
  return sizes;
}

void split_equally(KernelCall& call) {
  const Tensor& input = call.input(1);
  const int axis = checked_axis(read_lone_integer(call.input(0), "the axis"), input.rank());
  Shape shape = input.shape();
  shape[axis] = equal_share(shape[axis], call.output_count());
  AxisSplitter splitter(call, input, axis);
  for (int i = 0; i < call.output_count(); ++i)
    call.set_output(i, splitter.next(shape[axis], shape));
}

void describe_equal_split(Describer& op) {
  const Term input = op.input(1);
  const int axis = checked_axis(read_lone_integer(op.known_input(0), "the axis"), input.rank());
  const std::int64_t share = equal_share(input.shape()[axis], op.output_count());
  split_term(op, input, axis, true, [&](int /*port*/) { return share; });
}

/// What the size -1 stands for, having checked that the sizes split an axis of size `total`.
std::int64_t remaining_share(const Tensor& sizes, int parts, std::int64_t total) {
  if (sizes.shape() != Shape{parts}) {
    throw error("size_splits must hold {} sizes, but is {}", parts, describe(sizes));
  }
  std::int64_t sum = 0;
  bool has_open_size = false;
  for (int i = 0; i < parts; ++i) {
    const std::int64_t size = integer_at(sizes, i);
    if (size != -1 || std::exchange(has_open_size, true)) sum = add_sizes(sum, size);
  }
  if (sum < 0 || (total >= 0 && (has_open_size ? sum > total : sum != total))) {
    throw error("an axis of size {} cannot be split into {}", total, to_string(sizes))
        .with_fix("give sizes that add up to it; one may be -1");
  }
  return total < 0 ? unknown_size : total - sum;
}

void split_by_sizes_types(const Node& node, std::span<ValueType> outputs) {
  const PartialShape& input = node.input(0).shape();
  if (!input.has_rank()) return;
  const auto axis = constant_axis(node, 2, input.rank());
  Shape shape = axis ? input.sizes() : PartialShape::of_rank(input.rank()).sizes();
  const Tensor* sizes = constant_value(node.input(1));
  const bool is_known = axis && sizes != nullptr;
  const std::int64_t rest =
      is_known ? remaining_share(*sizes, node.output_count(), input[*axis]) : unknown_size;
  for (int i = 0; i < node.output_count(); ++i) {
    const std::int64_t size = is_known ? integer_at(*sizes, i) : unknown_size;
    if (axis) shape[*axis] = size < 0 ? rest : size;
    outputs[i].shape = shape;
  }
}

void split_by_sizes(KernelCall& call) {
  const Tensor& input = call.input(0);
  const Tensor& sizes = call.input(1);
  const int axis = checked_axis(read_lone_integer(call.input(2), "the axis"), input.rank());
  const std::int64_t rest = remaining_share(sizes, call.output_count(), input.shape()[axis]);
  Shape shape = input.shape();
  AxisSplitter splitter(call, input, axis);
  for (int i = 0; i < call.output_count(); ++i) {
    const std::int64_t size = integer_at(sizes, i);
    shape[axis] = size < 0 ? rest : size;
    call.set_output(i, splitter.next(shape[axis], shape));
  }
}

void describe_split_by_sizes(Describer& op) {
  const Term input = op.input(0);
  const Tensor& sizes = op.known_input(1);
  const int axis = checked_axis(read_lone_integer(op.known_input(2), "the axis"), input.rank());
  const std::int64_t rest = remaining_share(sizes, op.output_count(), input.shape()[axis]);
  split_term(op, input, axis, true, [&](int port) {
    return integer_at(sizes, port) < 0 ? rest : integer_at(sizes, port);
  });
}

}  // namespace

void add_join_ops(OpRegistry& ops) {
  ops.add(
      {.name = "Concat",
       .inputs = {"concat_dim: int32", "values: N * T"},
       .outputs = {"output: T"},
       .shape = concat_type<AxisInput::first>,
       .kernel = described(concat_inputs<AxisInput::first>, describe_concat<AxisInput::first>)});
  ops.add({.name = "ConcatV2",
           .inputs = {"values: N * T", "axis: Tidx"},
           .outputs = {"output: T"},
           .defaults = {{"Tidx", DType::int32}},
           .shape = concat_type<AxisInput::last>,
           .kernel = described(concat_inputs<AxisInput::last>, describe_concat<AxisInput::last>)});
  ops.add({.name = "ConcatOffset",
           .inputs = {"concat_dim: int32", "shape: N * shape_type"},
           .outputs = {"offset: N * shape_type"},
           .defaults = {{"shape_type", DType::int32}},
           .shape = concat_offset_types,
           .kernel = concat_offsets});
  ops.add({.name = "Pack",
           .inputs = {"values: N * T"},
           .outputs = {"output: T"},
           .defaults = {{"axis", 0}},
           .shape = pack_type,
           .kernel = make_pack_kernel});
  ops.add({.name = "Unpack",
           .inputs = {"value: T"},
           .outputs = {"output: num * T"},
           .defaults = {{"axis", 0}},
           .shape = unpack_shape,
           .kernel = described_with_attrs<unpack, describe_unpack>("axis")});
  ops.add({.name = "Split",
           .inputs = {"split_dim: int32", "value: T"},
           .outputs = {"output: num_split * T"},
           .shape = split_shape,
           .kernel = described(split_equally, describe_equal_split)});
  ops.add({.name = "SplitV",
           .inputs = {"value: T", "size_splits: Tlen", "split_dim: int32"},
           .outputs = {"output: num_split * T"},
           .defaults = {{"Tlen", DType::int64}},
           .shape = split_by_sizes_types,
           .kernel = described(split_by_sizes, describe_split_by_sizes)});
}

}  // namespace sluice

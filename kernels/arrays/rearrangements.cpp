/// Ops that reorder, repeat or pad a tensor's elements.

#include <array>

#include <sluice/ops.h>

#include "core/graph/graph_data.h"
#include "kernels/support/arguments.h"
#include "kernels/support/broadcast.h"
#include "kernels/support/copying.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"
#include "kernels/support/subgraph.h"

namespace sluice {
namespace {

/// The first input's sizes, or `rank` unknown ones if not even its rank is known.
Shape first_input_sizes(const Node& node, int rank) {
  const PartialShape& input = node.input(0).shape();
  return input.has_rank() ? input.sizes() : PartialShape::of_rank(rank).sizes();
}

/// The axes, each made to lie in [0, rank). Throws Error if one is repeated.
Shape distinct_axes(Shape axes, int rank) {
  std::array<bool, Shape::max_rank> is_listed{};
  for (int i = 0; i < axes.rank(); ++i) {
    axes[i] = checked_axis(axes[i], rank);
    if (std::exchange(is_listed[axes[i]], true)) throw error("axis {} is listed twice", axes[i]);
  }
  return axes;
}

Shape permuted(const Shape& values, const Shape& order) {
  if (order.rank() != values.rank()) {
    throw error("the permutation {} does not list {} axes", order, values.rank());
  }
  Shape result;
  for (const std::int64_t axis : distinct_axes(order, values.rank())) {
    result.push_back(values[static_cast<int>(axis)]);
  }
  return result;
}

PartialShape transpose_shape(const Node& node) {
  const auto order = constant_integers(node, 1);
  if (!order) return first_input_rank(node);
  return permuted(first_input_sizes(node, order->rank()), *order);
}

StridedRegion transposed_region(const Shape& shape, const Tensor& permutation) {
  const Shape order = read_integers(permutation, "the permutation");
  const StridedRegion whole = StridedRegion::whole(shape);
  return {permuted(whole.sizes, order), permuted(whole.strides, order)};
}

StridedRegion reversed_region(const Shape& shape, const Tensor& axes) {
  StridedRegion region = StridedRegion::whole(shape);
  for (const std::int64_t axis : distinct_axes(read_integers(axes, "axis"), shape.rank())) {
    const std::int64_t size = shape[static_cast<int>(axis)];
    region.narrow(static_cast<int>(axis), size - 1, size, -1);
  }
  return region;
}

/// The kernel that reads region_of(the shape of input 0, input 1).
template <StridedRegion (*region_of)(const Shape&, const Tensor&)>
Kernel region_reader() {
  const auto compute = [](KernelCall& call) {
    const StridedRegion region = region_of(call.input(0).shape(), call.input(1));
    return read_region(call, call.input(0), region, region.sizes);
  };
  return described(compute, [](Describer& op) {
    return op.input(0).view(region_of(op.input(0).shape(), op.known_input(1)));
  });
}

Values conjugate_transpose(const Node& /*node*/, const Values& in) {
  const Value transposed = apply_op("Transpose", in);
  return {is_complex(transposed.dtype()) ? apply_op("Conj", {transposed}) : transposed};
}

/// The first Reverse has a bool for each axis.
StridedRegion flagged_reversal(const Shape& shape, const Tensor& flags) {
  expect_shape(flags, {shape.rank()}, "dims");
  std::vector<int> axes;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (flags.values<bool>()[axis]) axes.push_back(axis);
  }
  return reversed_region(shape, Tensor::of(axes));
}

/// Shifts along one axis after another. What leaves at one end comes in at the other.
Tensor roll_axes(KernelCall& call) {
  expect_shape(call.input(1), call.input(2).shape(), "the shift");
  const Shape shifts = read_integers(call.input(1), "the shift");
  const Shape axes = read_integers(call.input(2), "the axis");
  Tensor result = call.take(0);
  expect_rank_at_least(result, 1, "the input");
  for (int i = 0; i < axes.rank(); ++i) {
    const int axis = checked_axis(axes[i], result.rank());
    if (result.size() == 0) continue;
    const std::int64_t size = result.shape()[axis];
    const std::int64_t shift = (shifts[i] % size + size) % size;
    const Tensor input = std::exchange(result, call.allocate(result.dtype(), result.shape()));
    const auto part = [&](std::int64_t first, std::int64_t count) {
      StridedRegion region = StridedRegion::whole(input.shape());
      region.narrow(axis, first, count);
      return region;
    };
    copy_region(input, part(0, size - shift), result, part(shift, size - shift));
    copy_region(input, part(size - shift, shift), result, part(0, shift));
  }
  return result;
}

/// Reverses the start of each sequence in a batch, and keeps the rest as it is.
Tensor reverse_sequences(KernelCall& call, std::int64_t batch_dim, std::int64_t seq_dim) {
  const Tensor& input = call.input(0);
  const Shape axes = distinct_axes({batch_dim, seq_dim}, input.rank());
  const auto batch_axis = static_cast<int>(axes[0]);
  const auto sequence_axis = static_cast<int>(axes[1]);
  const Tensor& lengths = call.input(1);
  if (lengths.shape() != Shape{input.shape()[batch_axis]}) {
    throw error("seq_lengths is {}, but the batch has the size {}", describe(lengths),
                input.shape()[batch_axis]);
  }
  Tensor result = input;
  make_writable(call, result);
  for (std::int64_t i = 0; i < lengths.size(); ++i) {
    const std::int64_t length = integer_at(lengths, i);
    if (length < 0 || length > input.shape()[sequence_axis]) {
      throw error("length {} is outside [0, {}]", length, input.shape()[sequence_axis]);
    }
    StridedRegion source = StridedRegion::whole(input.shape());
    source.narrow(batch_axis, i, 1);
    StridedRegion target = source;
    source.narrow(sequence_axis, length - 1, length, -1);
    target.narrow(sequence_axis, 0, length);
    copy_region(input, source, result, target);
  }
  return result;
}

Shape tiled(Shape shape, const Shape& multiples) {
  if (multiples.rank() != shape.rank()) {
    throw error("the multiples {} do not list {} axes", multiples, shape.rank());
  }
  for (int axis = 0; axis < shape.rank(); ++axis) {
    shape[axis] = multiply_sizes(shape[axis], multiples[axis]);
  }
  return shape;
}

PartialShape tile_shape(const Node& node) {
  const PartialShape multiples = value_as_shape(node.input(1));
  if (!multiples.has_rank()) return first_input_rank(node);
  return tiled(first_input_sizes(node, multiples.rank()), multiples.sizes());
}

StridedRegion tiled_region(const Shape& shape, const Shape& multiples) {
  const StridedRegion whole = StridedRegion::whole(shape);
  StridedRegion region;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (multiples[axis] > 1) region.add_axis(multiples[axis], 0);
    if (whole.sizes[axis] > 1) region.add_axis(whole.sizes[axis], whole.strides[axis]);
  }
  return region;
}

Tensor tile_input(KernelCall& call) {
  const Tensor& input = call.input(0);
  const Shape multiples = read_sizes(call.input(1), "multiples");
  Shape shape = tiled(input.shape(), multiples);
  if (shape.element_count() == 0) return call.allocate(input.dtype(), std::move(shape));
  return read_region(call, input, tiled_region(input.shape(), multiples), std::move(shape));
}

Term describe_tile(Describer& op) {
  const Term input = op.input(0);
  const Shape multiples = read_sizes(op.known_input(1), "multiples");
  const Shape shape = tiled(input.shape(), multiples);
  if (shape.element_count() == 0) throw Declined();
  return input.view(tiled_region(input.shape(), multiples)).reshaped(shape);
}

Term describe_broadcast(Describer& op) {
  return op.input(0).broadcast_to(read_sizes(op.known_input(1), "the shape"));
}

Tensor broadcast_input(KernelCall& call) {
  const Tensor& input = call.input(0);
  Shape shape = read_sizes(call.input(1), "the shape");
  if (try_broadcast(input.shape(), shape) != shape) {
    throw error("{} cannot be broadcast to {}", describe(input), shape);
  }
  return broadcast_to(call, input, std::move(shape));
}

/// How much is added at each end of each axis.
struct Paddings {
  Paddings(const Tensor& paddings, int rank) {
    if (paddings.shape() != Shape{rank, 2}) {
      throw error("paddings must have the shape [{}, 2], but is {}", rank, describe(paddings));
    }
    for (std::int64_t i = 0; i < paddings.size(); ++i) {
      const std::int64_t padding = integer_at(paddings, i);
      if (padding < 0) throw error("paddings must not be negative, but is {}", to_string(paddings));
      (i % 2 == 0 ? before : after).push_back(padding);
    }
  }

  Shape around(Shape shape) const {
    for (int axis = 0; axis < shape.rank(); ++axis) {
      shape[axis] = add_sizes(shape[axis], add_sizes(before[axis], after[axis]));
    }
    return shape;
  }

  /// Writes the input into the middle of a padded tensor, and tells where that is.
  StridedRegion place(const Tensor& input, Tensor& padded) const {
    StridedRegion middle = StridedRegion::whole(padded.shape());
    for (int axis = 0; axis < input.rank(); ++axis) {
      middle.narrow(axis, before[axis], input.shape()[axis]);
    }
    write_region(padded, middle, input);
    return middle;
  }

  Shape before, after;
};

PartialShape pad_shape(const Node& node) {
  const PartialShape& input = node.input(0).shape();
  const Tensor* paddings = constant_value(node.input(1));
  if (paddings == nullptr || !input.has_rank()) return first_input_rank(node);
  return Paddings(*paddings, input.rank()).around(input.sizes());
}

Tensor pad_with_constant(KernelCall& call) {
  const Tensor& input = call.input(0);
  const Paddings paddings(call.input(1), input.rank());
  const bool has_constant = call.input_count() > 2;
  if (has_constant) expect_rank(call.input(2), 0, "constant_values");
  Shape shape = paddings.around(input.shape());
  if (shape == input.shape()) return call.take(0);
  Tensor result = has_constant ? filled(call, std::move(shape), call.input(2))
                               : allocate_zeros(call, input.dtype(), std::move(shape));
  paddings.place(input, result);
  return result;
}

/// Writes each element once: both ends of each axis in turn, and then the middle.
Term describe_pad(Describer& op) {
  const Term input = op.input(0);
  const Paddings paddings(op.known_input(1), input.rank());
  const Term padding = op.input_count() > 2 ? op.input(2) : input.number(0);
  if (padding.rank() != 0) throw Declined();
  Term result = op.undefined(input.dtype(), paddings.around(input.shape()));
  StridedRegion middle = StridedRegion::whole(result.shape());
  for (int axis = 0; axis < input.rank(); ++axis) {
    StridedRegion front = middle;
    StridedRegion back = middle;
    front.narrow(axis, 0, paddings.before[axis]);
    back.narrow(axis, paddings.before[axis] + input.shape()[axis], paddings.after[axis]);
    result = result.updated(front, padding).updated(back, padding);
    middle.narrow(axis, paddings.before[axis], input.shape()[axis]);
  }
  return result.updated(middle, input);
}

/// `skipped` is 1 if the mirror leaves out the outermost element, and 0 if it repeats it.
Tensor pad_with_mirror(KernelCall& call, std::int64_t skipped) {
  const Tensor& input = call.input(0);
  const Paddings paddings(call.input(1), input.rank());
  Tensor result = call.allocate(input.dtype(), paddings.around(input.shape()));
  // The part that has been written grows by one axis at a time, and is mirrored along the next.
  StridedRegion done = paddings.place(input, result);
  for (int axis = 0; axis < input.rank(); ++axis) {
    const std::int64_t size = input.shape()[axis];
    const auto mirror = [&](std::int64_t from, std::int64_t to, std::int64_t count) {
      if (count == 0) return;
      if (count > size - skipped) {
        throw error("axis {} of {} is too short to mirror {} elements", axis, describe(input),
                    count);
      }
      StridedRegion source = done;
      StridedRegion target = done;
      source.narrow(axis, from, count, -1);
      target.narrow(axis, to, count);
      copy_region(result, source, result, target);
    };
    const std::int64_t before = paddings.before[axis];
    mirror(before - 1 + skipped, -before, before);
    mirror(size - 1 - skipped, size, paddings.after[axis]);
    done.narrow(axis, -before, result.shape()[axis]);
  }
  return result;
}

Kernel make_mirror_pad_kernel(const Node& node) {
  const auto& mode = node.attr<std::string>("mode");
  if (mode != "REFLECT" && mode != "SYMMETRIC") {
    throw error("the attr 'mode' must be REFLECT or SYMMETRIC, but is '{}'", mode);
  }
  return [skipped = mode == "REFLECT" ? 1 : 0](KernelCall& call) {
    return pad_with_mirror(call, skipped);
  };
}

/// Mirroring the positions of the elements shows where each copy came from.
Values mirror_pad_gradient(const Node& node, const Values& in) {
  Graph& graph = in[0].graph();
  const Value sizes = shape_of(in[0]) - sum(cast(in[1], DType::int32), {1});
  const Value count = apply_op("Prod", {sizes, graph.constant(0)});
  const Value positions =
      reshape(apply_op("Range", {graph.constant(0), count, graph.constant(1)}), sizes);
  const Value origins =
      apply_op("MirrorPad", {positions, in[1]}, {{"mode", node.attr<std::string>("mode")}});
  return {reshape(apply_op("UnsortedSegmentSum", {in[0], origins, count}), sizes)};
}

OpDef pad_op(const char* name, KernelMaker kernel) {
  return {.name = name,
          .inputs = {"input: T", "paddings: Tpaddings"},
          .outputs = {"output: T"},
          .defaults = {{"Tpaddings", DType::int32}},
          .shape = pad_shape,
          .kernel = std::move(kernel)};
}

}  // namespace

void add_rearrangement_ops(OpRegistry& ops) {
  const auto add_transpose = [&](const char* name, KernelMaker kernel) {
    ops.add({.name = name,
             .inputs = {"x: T", "perm: Tperm"},
             .outputs = {"y: T"},
             .defaults = {{"Tperm", DType::int32}},
             .shape = transpose_shape,
             .kernel = std::move(kernel)});
  };
  add_transpose("Transpose", region_reader<transposed_region>());
  add_transpose("ConjugateTranspose", composite(conjugate_transpose));
  ops.add({.name = "Roll",
           .inputs = {"input: T", "shift: Tshift", "axis: Taxis"},
           .outputs = {"output: T"},
           .shape = same_shape_as<0>,
           .kernel = roll_axes});
  ops.add({.name = "Reverse",
           .inputs = {"tensor: T", "dims: bool"},
           .outputs = {"output: T"},
           .shape = same_shape_as<0>,
           .kernel = region_reader<flagged_reversal>()});
  ops.add({.name = "ReverseV2",
           .inputs = {"tensor: T", "axis: Tidx"},
           .outputs = {"output: T"},
           .defaults = {{"Tidx", DType::int32}},
           .shape = same_shape_as<0>,
           .kernel = region_reader<reversed_region>()});
  ops.add({.name = "ReverseSequence",
           .inputs = {"input: T", "seq_lengths: Tlen"},
           .outputs = {"output: T"},
           .defaults = {{"batch_dim", 0}, {"Tlen", DType::int64}},
           .shape = same_shape_as<0>,
           .kernel = with_attrs<reverse_sequences>("batch_dim", "seq_dim")});
  ops.add({.name = "Tile",
           .inputs = {"input: T", "multiples: Tmultiples"},
           .outputs = {"output: T"},
           .defaults = {{"Tmultiples", DType::int32}},
           .shape = tile_shape,
           .kernel = described(tile_input, describe_tile)});
  ops.add({.name = "BroadcastTo",
           .inputs = {"input: T", "shape: Tidx"},
           .outputs = {"output: T"},
           .defaults = {{"Tidx", DType::int32}},
           .shape = shape_given_by<1>,
           .kernel = described(broadcast_input, describe_broadcast)});
  const OpDef pad = pad_op("Pad", described(pad_with_constant, describe_pad));
  ops.add(pad);
  ops.add(with_extra_input(pad, "PadV2", "constant_values: T"));
  ops.add(pad_op("MirrorPad", make_mirror_pad_kernel));
  OpDef unpad = pad_op("MirrorPadGrad", composite(mirror_pad_gradient));
  unpad.shape = first_input_rank;
  ops.add(std::move(unpad));
}

}  // namespace sluice

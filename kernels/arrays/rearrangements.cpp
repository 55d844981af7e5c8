/// Ops that reorder, repeat or pad a tensor's elements.

#include <array>

#include "core/graph/graph_data.h"
#include "kernels/support/arguments.h"
#include "kernels/support/broadcast.h"
#include "kernels/support/copying.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"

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

Tensor transpose_axes(KernelCall& call) {
  const Tensor& input = call.input(0);
  const Shape order = read_integers(call.input(1), "the permutation");
  const StridedRegion whole = StridedRegion::whole(input.shape());
  const StridedRegion region{permuted(whole.sizes, order), permuted(whole.strides, order)};
  return read_region(call, input, region, region.sizes);
}

Tensor reverse_axes(KernelCall& call) {
  const Tensor& input = call.input(0);
  StridedRegion region = StridedRegion::whole(input.shape());
  for (const std::int64_t axis :
       distinct_axes(read_integers(call.input(1), "axis"), input.rank())) {
    const std::int64_t size = input.shape()[static_cast<int>(axis)];
    region.narrow(static_cast<int>(axis), size - 1, size, -1);
  }
  return read_region(call, input, region, input.shape());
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

Tensor tile_input(KernelCall& call) {
  const Tensor& input = call.input(0);
  const Shape multiples = read_sizes(call.input(1), "multiples");
  Shape shape = tiled(input.shape(), multiples);
  if (shape.element_count() == 0) return call.allocate(input.dtype(), std::move(shape));
  const StridedRegion whole = StridedRegion::whole(input.shape());
  StridedRegion region;
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (multiples[axis] > 1) region.add_axis(multiples[axis], 0);
    if (whole.sizes[axis] > 1) region.add_axis(whole.sizes[axis], whole.strides[axis]);
  }
  return read_region(call, input, region, std::move(shape));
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
  ops.add({.name = "Transpose",
           .inputs = {"x: T", "perm: Tperm"},
           .outputs = {"y: T"},
           .defaults = {{"Tperm", DType::int32}},
           .shape = transpose_shape,
           .kernel = transpose_axes});
  ops.add({.name = "ReverseV2",
           .inputs = {"tensor: T", "axis: Tidx"},
           .outputs = {"output: T"},
           .defaults = {{"Tidx", DType::int32}},
           .shape = same_shape_as<0>,
           .kernel = reverse_axes});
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
           .kernel = tile_input});
  ops.add({.name = "BroadcastTo",
           .inputs = {"input: T", "shape: Tidx"},
           .outputs = {"output: T"},
           .defaults = {{"Tidx", DType::int32}},
           .shape = shape_given_by<1>,
           .kernel = broadcast_input});
  ops.add(pad_op("Pad", pad_with_constant));
  ops.add(with_extra_input(pad_op("Pad", pad_with_constant), "PadV2", "constant_values: T"));
  ops.add(pad_op("MirrorPad", make_mirror_pad_kernel));
}

}  // namespace sluice

/// Ops that take a box of elements out of a tensor, or put one back.

#include <algorithm>
#include <bit>

#include "core/objects/variable.h"
#include "kernels/support/arguments.h"
#include "kernels/support/broadcast.h"
#include "kernels/support/copying.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

PartialShape slice_shape(const Node& node) {
  const PartialShape& input = node.input(0).shape();
  const PartialShape begin = value_as_shape(node.input(1));
  const PartialShape size = value_as_shape(node.input(2));
  if (!size.has_rank()) return first_input_rank(node);
  Shape sizes = size.sizes();
  if (!constant_integers(node, 2)) return sizes;
  for (int axis = 0; axis < sizes.rank(); ++axis) {
    if (sizes[axis] < 0 && begin[axis] >= 0 && input[axis] >= begin[axis]) {
      sizes[axis] = input[axis] - begin[axis];
    }
  }
  return sizes;
}

/// The size -1 reaches to the end of its axis.
StridedRegion box_in(DType dtype, const Shape& input, const Shape& begin, const Shape& size) {
  StridedRegion region = StridedRegion::whole(input);
  bool fits = begin.rank() == input.rank() && size.rank() == input.rank();
  for (int axis = 0; fits && axis < input.rank(); ++axis) {
    const std::int64_t room = input[axis] - begin[axis];
    const std::int64_t count = size[axis] == -1 ? room : size[axis];
    fits = count >= 0 && count <= room;
    if (fits) region.narrow(axis, begin[axis], count);
  }
  if (!fits) {
    throw error("a slice of size {} from {} does not lie within {}{}", size, begin, dtype, input);
  }
  return region;
}

Tensor slice_box(KernelCall& call) {
  const Tensor& input = call.input(0);
  const Shape begin = read_sizes(call.input(1), "begin");
  const StridedRegion region =
      box_in(input.dtype(), input.shape(), begin, read_integers(call.input(2), "size"));
  return read_region(call, input, region, region.sizes);
}

/// The elements of a vector of integers, with 0 for those that are not known.
Shape known_or_zero(Term integers) {
  if (integers.rank() != 1 || !Indices::contains(integers.dtype())) throw Declined();
  Shape known;
  for (int i = 0; i < integers.size(); ++i)
    known.push_back(integers.element(i).known_integer().value_or(0));
  return known;
}

Term describe_slice(Describer& op) {
  const Term input = op.input(0);
  const Term begin = op.input(1);
  const Shape size = read_integers(op.known_input(2), "size");
  const Shape known = known_or_zero(begin);
  if (std::ranges::any_of(known, [](std::int64_t first) { return first < 0; })) throw Declined();
  const StridedRegion region = box_in(input.dtype(), input.shape(), known, size);
  Term offset = op.offset(0);
  for (int axis = 0; axis < input.rank(); ++axis) {
    const Term first = begin.element(axis).to(DType::int64);
    if (first.known_integer()) continue;
    if (size[axis] == -1) op.known_input(1);
    op.expect(is_index(first, op.offset(input.shape()[axis] - size[axis] + 1)), {1});
    offset = offset + first * count_in(input.shape(), axis + 1);
  }
  return input.view(region, offset);
}

/// Says, with a bit for each entry of a subscript, which are not plain ranges.
struct SliceMasks {
  explicit SliceMasks(const Node& node)
      : open_begin(bits(node, "begin_mask")),
        open_end(bits(node, "end_mask")),
        ellipsis(bits(node, "ellipsis_mask")),
        new_axis(bits(node, "new_axis_mask") & ~ellipsis),
        single_index(bits(node, "shrink_axis_mask")) {
    if (std::popcount(ellipsis) > 1) throw Error("the attr 'ellipsis_mask' has several bits set");
  }

  static std::uint32_t bits(const Node& node, const char* attr) {
    return static_cast<std::uint32_t>(node.attr<std::int64_t>(attr));
  }
  static bool has(std::uint32_t mask, int entry) { return entry < 32 && (mask >> entry & 1) != 0; }

  std::uint32_t open_begin, open_end, ellipsis, new_axis, single_index;
};

/// A subscript like `[1:, ..., None, 2, ::-1]`. To a shape rule, its bounds may be unknown.
struct Subscript {
  Shape begin, end, strides;
  bool has_bounds = true;
};

/// The positions kept along one axis.
struct AxisRange {
  std::int64_t first = 0;
  std::int64_t count = unknown_size;
  std::int64_t step = 1;
};

AxisRange single_index_range(const Subscript& subscript, int entry, std::int64_t size) {
  if (subscript.strides[entry] < 0) throw Error("a single index cannot have a negative stride");
  if (size < 0 || !subscript.has_bounds) return {.count = 1};
  const std::int64_t index = subscript.begin[entry];
  if (index < -size || index >= size) {
    throw error("index {} is outside an axis of size {}", index, size);
  }
  return {.first = index < 0 ? index + size : index, .count = 1};
}

AxisRange stepped_range(const Subscript& subscript, const SliceMasks& masks, int entry,
                        std::int64_t size) {
  const bool open_begin = SliceMasks::has(masks.open_begin, entry);
  const bool open_end = SliceMasks::has(masks.open_end, entry);
  if (size < 0 || !(subscript.has_bounds || (open_begin && open_end))) return {};
  const std::int64_t step = subscript.strides[entry];
  const std::int64_t low = step > 0 ? 0 : -1;
  const std::int64_t high = low + size;
  const auto clamped = [&](std::int64_t bound) {
    return std::clamp(bound < 0 ? bound + size : bound, low, high);
  };
  const std::int64_t first = !open_begin ? clamped(subscript.begin[entry]) : step > 0 ? low : high;
  const std::int64_t last = !open_end ? clamped(subscript.end[entry]) : step > 0 ? high : low;
  if (step > 0 ? last <= first : last >= first) return {.count = 0};
  return {first, (last - first + (step > 0 ? -1 : 1)) / step + 1, step};
}

/// The shape of a slice. Narrows the region too, if there is one: it starts as the whole input.
/// `axes`, if any, gets the input's axis for each entry that is neither `...` nor None, and else
/// -1.
Shape apply_subscript(const Subscript& subscript, const SliceMasks& masks, const Shape& input,
                      StridedRegion* region, Shape* axes = nullptr) {
  const int length = subscript.strides.rank();
  if (subscript.begin.rank() != length || subscript.end.rank() != length) {
    throw error("begin {}, end {} and strides {} differ in length", subscript.begin, subscript.end,
                subscript.strides);
  }
  int spare_axes = input.rank();
  for (int entry = 0; entry < length; ++entry) {
    if (!SliceMasks::has(masks.ellipsis | masks.new_axis, entry)) --spare_axes;
  }
  if (spare_axes < 0) throw error("there are more indices than the shape {} has axes", input);

  Shape shape;
  int axis = 0;
  for (int entry = 0; entry < length; ++entry) {
    if (axes != nullptr)
      axes->push_back(SliceMasks::has(masks.ellipsis | masks.new_axis, entry) ? -1 : axis);
    if (SliceMasks::has(masks.ellipsis, entry)) {
      for (; spare_axes > 0; --spare_axes) shape.push_back(input[axis++]);
    } else if (SliceMasks::has(masks.new_axis, entry)) {
      shape.push_back(1);
    } else {
      if (subscript.strides[entry] == 0) throw error("stride {} is 0", entry);
      const bool is_single = SliceMasks::has(masks.single_index, entry);
      const AxisRange range = is_single ? single_index_range(subscript, entry, input[axis])
                                        : stepped_range(subscript, masks, entry, input[axis]);
      if (!is_single) shape.push_back(range.count);
      if (region != nullptr) region->narrow(axis, range.first, range.count, range.step);
      ++axis;
    }
  }
  while (axis < input.rank()) shape.push_back(input[axis++]);
  return shape;
}

/// From inputs 1 to 3.
Subscript read_subscript(const KernelCall& call) {
  return {read_integers(call.input(1), "begin"), read_integers(call.input(2), "end"),
          read_integers(call.input(3), "strides")};
}

/// The sizes that a subscript picks from a vector that holds a shape: `shape[0]`, `shape[1:]`.
PartialShape sliced_sizes(const Subscript& subscript, const SliceMasks& masks, const Shape& sizes) {
  StridedRegion region = StridedRegion::whole({sizes.rank()});
  apply_subscript(subscript, masks, {sizes.rank()}, &region);
  Shape picked;
  for (std::int64_t i = 0; i < region.sizes[0]; ++i) {
    picked.push_back(sizes[static_cast<int>(region.start + i * region.strides[0])]);
  }
  return picked;
}

void strided_slice_type(const Node& node, std::span<ValueType> outputs) {
  const ValueType& input = node.input(0).type();
  const auto strides = constant_integers(node, 3);
  if (!input.shape.has_rank() || !strides) return;
  const auto begin = constant_integers(node, 1);
  const auto end = constant_integers(node, 2);
  const Subscript subscript{begin.value_or(*strides), end.value_or(*strides), *strides,
                            begin && end};
  const SliceMasks masks(node);
  outputs[0].shape = apply_subscript(subscript, masks, input.shape.sizes(), nullptr);
  if (Indices::contains(input.dtype) && input.held_shape.has_rank() && input.shape.rank() == 1 &&
      outputs[0].shape.rank() <= 1 && subscript.has_bounds) {
    outputs[0].held_shape = sliced_sizes(subscript, masks, input.held_shape.sizes());
  }
}

/// The elements that a subscript picks from a tensor of one shape.
struct Selection {
  Selection(const Subscript& subscript, const SliceMasks& masks, const Shape& input)
      : from(input),
        region(StridedRegion::whole(input)),
        shape(apply_subscript(subscript, masks, input, &region)) {}

  Tensor read(const KernelCall& call) const {
    return read_region(call, call.input(0), region, shape);
  }

  Shape from;
  StridedRegion region;
  Shape shape;
};

/// Nothing unless a node's subscript is constant, and is valid for an input of known shape.
std::optional<Selection> fixed_selection(const Node& node, const SliceMasks& masks) try {
  const auto begin = constant_integers(node, 1);
  const auto end = constant_integers(node, 2);
  const auto strides = constant_integers(node, 3);
  const PartialShape& input = node.input(0).shape();
  if (!begin || !end || !strides || !input.is_complete()) return std::nullopt;
  input.sizes().element_count();  // Throws if the strides would overflow.
  return Selection({*begin, *end, *strides}, masks, input.sizes());
} catch (const Error&) {
  return std::nullopt;  // It is an error only if the node runs.
}

/// Writes input 4 to the slice of a tensor that inputs 1 to 3 give. If this throws, the tensor
/// keeps its value, but for strings that pass the memory limit.
void write_slice(const KernelCall& call, const SliceMasks& masks, Tensor& tensor, bool broadcasts) {
  const Tensor& values = call.input(4);
  StridedRegion region = StridedRegion::whole(tensor.shape());
  const Shape shape = apply_subscript(read_subscript(call), masks, tensor.shape(), &region);
  if (values.shape() != shape && !(broadcasts && try_broadcast(values.shape(), shape) == shape)) {
    throw error("the values are {}, but the slice has the shape {}", describe(values), shape);
  }
  make_writable(call, tensor);
  write_region(tensor, region, broadcast_to(call, values, shape));
}

Tensor strided_slice_gradient(KernelCall& call, const SliceMasks& masks) {
  Tensor result =
      allocate_zeros(call, call.input(4).dtype(), read_sizes(call.input(0), "the shape"));
  write_slice(call, masks, result, /*broadcasts=*/false);
  return result;
}

Tensor strided_slice_update(KernelCall& call, const SliceMasks& masks) {
  Tensor result = call.take(0);
  write_slice(call, masks, result, /*broadcasts=*/true);
  return result;
}

void assign_to_slice(KernelCall& call, const SliceMasks& masks) {
  auto& variable = object_of<VariableCell>(call.input(0));
  variable.update([&](Tensor& held) {
    variable.expect_initialised(held, call.input(4).dtype());
    write_slice(call, masks, held, /*broadcasts=*/true);
  });
  if (call.output_count() > 0) call.set_output(0, call.take(0));
}

/// Where the subscript in inputs 1 to 3 leads. Only its single indices need not be known.
struct DescribedSlice {
  DescribedSlice(Describer& op, const SliceMasks& masks, const Shape& input)
      : offset(op.offset(0)) {
    const Term begin = op.input(1);
    const Term end = op.input(2);
    const Subscript subscript{known_or_zero(begin), known_or_zero(end),
                              read_integers(op.known_input(3), "strides")};
    StridedRegion box = StridedRegion::whole(input);
    Shape axes;
    const Shape shape = apply_subscript(subscript, masks, input, &box, &axes);
    region = box.with_sizes(shape);
    for (int entry = 0; entry < axes.rank(); ++entry) {
      if (axes[entry] < 0) continue;
      const Term first = begin.element(entry).to(DType::int64);
      if (SliceMasks::has(masks.single_index, entry)) {
        if (!first.known_integer()) add_index(op, first, input, static_cast<int>(axes[entry]));
        continue;
      }
      if (!SliceMasks::has(masks.open_begin, entry) && !first.known_integer()) op.known_input(1);
      if (!SliceMasks::has(masks.open_end, entry) && !end.element(entry).known_integer()) {
        op.known_input(2);
      }
    }
  }

  void add_index(Describer& op, Term index, const Shape& input, int axis) {
    const Term size = op.offset(input[axis]);
    // As a branch, this does not delay the load. Few indices count from the end.
    const Term position =
        index.with(op.builder().unless(is_index(index, size).value(), index.value(), [&] {
          op.expect(is_index(index + size, size), {1});
          return (index + size).value();
        }));
    offset = offset + position * count_in(input, axis + 1);
  }

  StridedRegion region;
  Term offset;
};

Term describe_strided_slice(Describer& op, const SliceMasks& masks) {
  const DescribedSlice slice(op, masks, op.input(0).shape());
  return op.input(0).view(slice.region, slice.offset);
}

Kernel make_strided_slice_kernel(const Node& node) {
  const SliceMasks masks(node);
  const auto compute = [masks, fixed = fixed_selection(node, masks)](KernelCall& call) {
    const Shape& input = call.input(0).shape();
    if (fixed && fixed->from == input) return fixed->read(call);
    return Selection(read_subscript(call), masks, input).read(call);
  };
  return described(compute, [masks](Describer& op) { return describe_strided_slice(op, masks); });
}

Term describe_slice_written(Describer& op, const SliceMasks& masks, Term array) {
  const DescribedSlice slice(op, masks, array.shape());
  if (op.input(4).shape() != slice.region.sizes) throw Declined();
  return array.updated(slice.region, op.input(4), slice.offset);
}

Term describe_slice_gradient(Describer& op, const SliceMasks& masks) {
  const Shape sizes = read_sizes(op.known_input(0), "the shape");
  return describe_slice_written(op, masks, op.zeros(op.input(4).dtype(), sizes));
}

Term describe_slice_update(Describer& op, const SliceMasks& masks) {
  return describe_slice_written(op, masks, op.input(0));
}

}  // namespace

void add_slice_ops(OpRegistry& ops) {
  ops.add({.name = "Slice",
           .inputs = {"input: T", "begin: Index", "size: Index"},
           .outputs = {"output: T"},
           .shape = slice_shape,
           .kernel = described(slice_box, describe_slice)});
  const Attrs masks = {{"begin_mask", 0},
                       {"end_mask", 0},
                       {"ellipsis_mask", 0},
                       {"new_axis_mask", 0},
                       {"shrink_axis_mask", 0}};
  ops.add({.name = "StridedSlice",
           .inputs = {"input: T", "begin: Index", "end: Index", "strides: Index"},
           .outputs = {"output: T"},
           .defaults = masks,
           .shape = strided_slice_type,
           .kernel = make_strided_slice_kernel});
  ops.add(
      {.name = "StridedSliceGrad",
       .inputs = {"shape: Index", "begin: Index", "end: Index", "strides: Index", "dy: T"},
       .outputs = {"output: T"},
       .defaults = masks,
       .shape = shape_given_by<0>,
       .kernel =
           described_with_settings<SliceMasks, strided_slice_gradient, describe_slice_gradient>()});
  ops.add(
      {.name = "TensorStridedSliceUpdate",
       .inputs = {"input: T", "begin: Index", "end: Index", "strides: Index", "value: T"},
       .outputs = {"output: T"},
       .defaults = masks,
       .shape = same_shape_as<0>,
       .kernel = described_with_settings<SliceMasks, strided_slice_update, describe_slice_update>(
           /*updates_input=*/true)});
  OpDef assign = {
      .name = "ResourceStridedSliceAssign",
      .inputs = {"ref: resource", "begin: Index", "end: Index", "strides: Index", "value: T"},
      .defaults = masks,
      .stateful = true,
      .kernel = with_settings<SliceMasks, assign_to_slice>()};
  ops.add(assign);
  assign.inputs[0] = "ref: Ref(T)";
  ops.add(with_extra_output(assign, "StridedSliceAssign", "output_ref: Ref(T)"));
}

}  // namespace sluice

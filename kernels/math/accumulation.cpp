/// Cumulative sums and products along an axis, and reductions by segment.

#include <cstddef>
#include <cstring>

#include "kernels/math/reductions.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

struct Cumulative {
  Reduction reduction;
  bool exclusive;
  bool reverse;

  /// Accumulates the rows of one [length, inner] matrix.
  void scan(const std::byte* from, std::byte* to, const AxisView& view,
            std::ptrdiff_t row_bytes) const {
    const std::ptrdiff_t step = reverse ? -row_bytes : row_bytes;
    const std::ptrdiff_t start = reverse ? (view.length - 1) * row_bytes : 0;
    if (exclusive) {
      reduction.reset(to + start, view.inner);
    } else {
      std::memcpy(to + start, from + start, row_bytes);
    }
    for (std::int64_t row = 1; row < view.length; ++row) {
      const std::ptrdiff_t at = start + row * step;
      const std::byte* added = from + (exclusive ? at - step : at);
      reduction.combine.run(to + (at - step), added, to + at, view.inner);
    }
  }

  Tensor operator()(KernelCall& call) const {
    const Tensor& input = call.input(0);
    const int axis = checked_axis(read_integer(call.input(1), "the axis"), input.rank());
    Tensor result = call.allocate(input.dtype(), input.shape());
    if (result.size() == 0) return result;
    const AxisView view = AxisView::of(input.shape(), axis, axis + 1);
    const auto row_bytes = static_cast<std::ptrdiff_t>(view.inner * size_of(input.dtype()));
    for (std::int64_t matrix = 0; matrix < view.outer; ++matrix) {
      const std::ptrdiff_t offset = matrix * view.length * row_bytes;
      scan(static_cast<const std::byte*>(input.data()) + offset,
           static_cast<std::byte*>(result.mutable_data()) + offset, view, row_bytes);
    }
    return result;
  }
};

OpDef cumulative_op(const char* name, ReductionFamily family) {
  return {.name = name,
          .inputs = {"x: T", "axis: Tidx"},
          .outputs = {"out: T"},
          .defaults = {{"exclusive", false}, {"reverse", false}, {"Tidx", DType::int32}},
          .shape = same_shape_as<0>,
          .kernel = [family](const Node& node) {
            return Cumulative{family(node.attr<DType>("T")), node.attr<bool>("exclusive"),
                              node.attr<bool>("reverse")};
          }};
}

/// The shape of the totals of data whose first axes are those of the ids. Sizes may be unknown.
Shape segments_sizes(const Shape& data, const Shape& ids, std::int64_t segment_count) {
  if (!PartialShape(subshape(data, 0, ids.rank())).is_compatible_with(ids)) {
    throw error("the data's shape {} must start with the segment ids' shape {}", PartialShape(data),
                PartialShape(ids));
  }
  return join_shapes({segment_count}, subshape(data, ids.rank()));
}

PartialShape segments_shape(const Node& node) {
  const PartialShape& data = node.input(0).shape();
  const PartialShape& ids = node.input(1).shape();
  if (!data.has_rank() || !ids.has_rank()) return {};
  return segments_sizes(data.sizes(), ids.sizes(), value_as_shape(node.input(2))[0]);
}

/// Rows with a negative id are left out.
Tensor reduce_segments(const KernelCall& call, const Reduction& reduction) {
  const Tensor& data = call.input(0);
  const Tensor& ids = call.input(1);
  const std::int64_t segment_count = read_lone_integer(call.input(2), "the number of segments");
  if (segment_count < 0) throw error("the number of segments is {}", segment_count);
  Tensor result =
      call.allocate(data.dtype(), segments_sizes(data.shape(), ids.shape(), segment_count));
  reduction.reset(result.mutable_data(), result.size());
  const AxisView view = AxisView::of(data.shape(), 0, ids.rank());
  const std::size_t row_bytes = view.inner * size_of(data.dtype());
  if (is_count(ids) && view.length <= segment_count) {
    reduction.combine.run(result.data(), data.data(), result.mutable_data(), data.size());
    return result;
  }
  for (std::int64_t row = 0; row < view.length; ++row) {
    const std::int64_t id = integer_at(ids, row);
    if (id < 0) continue;
    if (id >= segment_count) {
      throw error("segment id {} is {}, outside [0, {})", row, id, segment_count);
    }
    std::byte* total = static_cast<std::byte*>(result.mutable_data()) + id * row_bytes;
    reduction.combine.run(total, static_cast<const std::byte*>(data.data()) + row * row_bytes,
                          total, view.inner);
  }
  return result;
}

OpDef segment_op(const char* name, ReductionFamily family) {
  return {.name = name,
          .inputs = {"data: T", "segment_ids: Tindices", "num_segments: Tnumsegments"},
          .outputs = {"output: T"},
          .defaults = {{"Tnumsegments", DType::int32}},
          .shape = segments_shape,
          .kernel = [family](const Node& node) {
            return [reduction = family(node.attr<DType>("T"))](KernelCall& call) {
              return reduce_segments(call, reduction);
            };
          }};
}

}  // namespace

void add_accumulation_ops(OpRegistry& ops) {
  ops.add(cumulative_op("Cumsum", summation));
  ops.add(cumulative_op("Cumprod", product_reduction));
  ops.add(segment_op("UnsortedSegmentSum", summation));
  ops.add(segment_op("UnsortedSegmentProd", product_reduction));
}

}  // namespace sluice

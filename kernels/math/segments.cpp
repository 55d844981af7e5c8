/// Reductions by segment: each row of the data has the id of the row of the result that it joins.

#include "kernels/math/segments.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <string>

#include "core/ops/description.h"
#include "kernels/math/arithmetic.h"
#include "kernels/math/cast.h"
#include "kernels/math/reductions.h"
#include "kernels/support/copying.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

/// The shape of the totals of data whose first axes are those of the ids. Sizes may be unknown.
Shape segments_sizes(const Shape& data, const Shape& ids, std::int64_t segment_count) {
  if (!PartialShape(subshape(data, 0, ids.rank())).is_compatible_with(ids)) {
    throw error("the data's shape {} must start with the segment ids' shape {}", PartialShape(data),
                PartialShape(ids));
  }
  return join_shapes({segment_count}, subshape(data, ids.rank()));
}

/// Totals that start as the reduction's identity, and take in one row of the data at a time.
class SegmentTotals {
 public:
  SegmentTotals(const KernelCall& call, const Reduction& reduction, const Tensor& data, Shape shape)
      : combine_(reduction.combine),
        data_(data),
        totals_(call.allocate(data.dtype(), std::move(shape))),
        row_size_(count_in(totals_.shape(), 1)) {
    reduction.reset(totals_.mutable_data(), totals_.size());
  }

  /// Takes in `count` rows of the data, which join as many neighbouring segments.
  void add(std::int64_t row, std::int64_t id, std::int64_t count = 1) {
    if (id < 0 || id + count > totals_.shape()[0]) {
      throw error("the segment id {} is outside [0, {})", id + count - 1, totals_.shape()[0]);
    }
    const std::size_t row_bytes = row_size_ * size_of(data_.dtype());
    std::byte* total = static_cast<std::byte*>(totals_.mutable_data()) + id * row_bytes;
    combine_.run(total, static_cast<const std::byte*>(data_.data()) + row * row_bytes, total,
                 count * row_size_);
  }

  Tensor finish() && { return std::move(totals_); }

 private:
  const Elementwise& combine_;
  const Tensor& data_;
  Tensor totals_;
  std::int64_t row_size_;
};

std::int64_t read_segment_count(const Tensor& tensor) {
  const std::int64_t count = read_lone_integer(tensor, "the number of segments");
  if (count < 0) throw error("the number of segments is {}", count);
  return count;
}

// Ids in any order.

/// As an extreme's reduction, but an empty segment gives the farthest finite number.
template <ReductionFamily family, bool is_maximum>
Reduction with_finite_identity(DType dtype) {
  Reduction reduction = family(dtype);
  dispatch<Reals>(dtype, [&]<class T>() {
    reduction.reset = [](void* out, std::int64_t count) {
      using Limits = std::numeric_limits<T>;
      std::fill_n(static_cast<T*>(out), count, is_maximum ? Limits::lowest() : Limits::max());
    };
  });
  return reduction;
}

PartialShape unsorted_segments_shape(const Node& node) {
  const PartialShape& data = node.input(0).shape();
  const PartialShape& ids = node.input(1).shape();
  if (!data.has_rank() || !ids.has_rank()) return {};
  return segments_sizes(data.sizes(), ids.sizes(), value_as_shape(node.input(2))[0]);
}

/// This is the gradient of x[i]. Each row is an update of its own, so there may be only a few.
Term describe_segment_sum(Describer& op) {
  constexpr std::int64_t most_rows = 8;
  const Term data = op.input(0);
  const Term ids = op.input(1).to(DType::int64);
  expect_type<Indices>(op.input(1).dtype());
  const Shape shape =
      segments_sizes(data.shape(), ids.shape(), read_segment_count(op.known_input(2)));
  if (ids.size() > most_rows || ids.size() == 0 || shape.element_count() == 0) throw Declined();
  op.expect((ids < shape[0]).all(), {1});
  const StridedRegion row = StridedRegion::whole(subshape(shape, 1));
  const std::int64_t row_size = count_in(shape, 1);
  Term totals = op.zeros(data.dtype(), shape);
  for (std::int64_t i = 0; i < ids.size(); ++i) {
    const Term is_dropped = ids.element(i) < 0;
    const Term offset = choose(is_dropped, 0, ids.element(i)) * row_size;
    const Term total = totals.view(row, offset);
    const Term term = data.view({row.sizes, row.strides, i * row_size});
    totals = totals.updated(row, choose(is_dropped, total, total + term), offset);
  }
  return totals;
}

OpDef unsorted_segment_op(std::string name, ReductionFamily family) {
  const auto make_kernel = [family](const Node& node) -> Kernel {
    const auto compute = [reduction = family(node.attr<DType>("T"))](KernelCall& call) {
      return reduce_segments(call, reduction, call.input(0), call.input(1),
                             read_segment_count(call.input(2)));
    };
    if (family != summation) return compute;
    return described(compute, describe_segment_sum);
  };
  return {.name = std::move(name),
          .inputs = {"data: T", "segment_ids: Tindices", "num_segments: Tnumsegments"},
          .outputs = {"output: T"},
          .defaults = {{"Tnumsegments", DType::int32}},
          .shape = unsorted_segments_shape,
          .kernel = make_kernel};
}

// Sorted ids.

/// How many rows each segment has, up to the last that has any.
Positions sorted_segment_sizes(const KernelCall& call, const Tensor& ids) {
  expect_rank(ids, 1, "the segment ids");
  Positions sizes(call);
  for (std::int64_t row = 0; row < ids.size(); ++row) {
    const std::int64_t id = integer_at(ids, row);
    if (id < 0 || id < std::ssize(sizes) - 1) {
      throw error("the segment ids must be sorted and not negative, but id {} is {}", row, id);
    }
    sizes.resize(add_sizes(id, 1));
    ++sizes[id];
  }
  return sizes;
}

/// What a segment's total is divided by: nothing, its number of rows, or the root of that.
enum class SegmentScale : std::uint8_t { none, mean, root };

Tensor scaled_segments(const KernelCall& call, Tensor totals, Positions sizes, SegmentScale scale) {
  if (scale == SegmentScale::none) return totals;
  sizes.resize(totals.shape()[0]);
  Shape column = {std::ssize(sizes)};
  while (column.rank() < totals.rank()) column.push_back(1);
  Tensor divisors = call.allocate(DType::float64, column);
  std::ranges::transform(sizes, divisors.mutable_values<double>().begin(), [&](std::int64_t size) {
    const auto rows = static_cast<double>(std::max<std::int64_t>(size, 1));
    return scale == SegmentScale::root ? std::sqrt(rows) : rows;
  });
  divisors = cast_tensor(call, std::move(divisors), totals.dtype());
  return division(divisors.dtype()).apply(call, std::move(totals), divisors);
}

void clear_empty_segments(const KernelCall& call, Tensor& totals, const Positions& sizes) {
  const Tensor zeros = allocate_zeros(call, totals.dtype(), subshape(totals.shape(), 1));
  const RunCopier clear(zeros, totals);
  for (std::int64_t id = 0; id < std::ssize(sizes); ++id) {
    if (sizes[id] == 0) clear(0, id * zeros.size(), zeros.size());
  }
}

/// Any number of rows like those of input 0.
PartialShape some_rows_shape(const Node& node) {
  return stacked_shape(unknown_size, row_shape(node.input(0).shape()));
}

/// An empty segment gives 0, or 1 for a product.
OpDef sorted_segment_op(std::string name, ReductionFamily family, SegmentScale scale = {}) {
  const auto make_kernel = [=](const Node& node) {
    return [=, reduction = family(node.attr<DType>("T"))](KernelCall& call) {
      Positions sizes = sorted_segment_sizes(call, call.input(1));
      Tensor totals =
          reduce_segments(call, reduction, call.input(0), call.input(1), std::ssize(sizes));
      if (family != product_reduction && totals.size() > 0)
        clear_empty_segments(call, totals, sizes);
      return scaled_segments(call, std::move(totals), std::move(sizes), scale);
    };
  };
  return {.name = std::move(name),
          .inputs = {"data: T", "segment_ids: Tindices"},
          .outputs = {"output: T"},
          .shape = some_rows_shape,
          .kernel = make_kernel};
}

// Sorted ids for rows that are picked by their indices, as from a table of embeddings.

/// Adds row rows[i] of the data to row ids[i] of `count` totals, for each i.
Tensor sum_picked_rows(const KernelCall& call, const Tensor& data, const Tensor& rows,
                       const Tensor& ids, std::int64_t count) {
  expect_rank_at_least(data, 1, "the data");
  expect_shape(rows, {ids.size()}, "the indices");
  const Reduction sum = summation(data.dtype());
  SegmentTotals totals(call, sum, data, join_shapes({count}, subshape(data.shape(), 1)));
  for (std::int64_t i = 0; i < ids.size(); ++i) {
    const std::int64_t row = integer_at(rows, i);
    if (row < 0 || row >= data.shape()[0]) {
      throw error("index {} is outside the rows of {}", row, describe(data));
    }
    totals.add(row, integer_at(ids, i));
  }
  return std::move(totals).finish();
}

Tensor sum_sparse_segments(const KernelCall& call, SegmentScale scale) {
  Positions sizes = sorted_segment_sizes(call, call.input(2));
  const std::int64_t count =
      call.input_count() > 3 ? read_segment_count(call.input(3)) : std::ssize(sizes);
  Tensor totals = sum_picked_rows(call, call.input(0), call.input(1), call.input(2), count);
  return scaled_segments(call, std::move(totals), std::move(sizes), scale);
}

/// The gradient has a row for each of the data's; or, with a second output, for each that was
/// picked.
void spread_sparse_segments(KernelCall& call, SegmentScale scale) {
  expect_rank_at_least(call.input(0), 1, "the gradient");
  const Tensor shares =
      scaled_segments(call, call.input(0), sorted_segment_sizes(call, call.input(2)), scale);
  const std::int64_t count = read_count(call.input(3), "the number of rows");
  if (call.output_count() == 1) {
    return call.set_output(0, sum_picked_rows(call, shares, call.input(2), call.input(1), count));
  }
  Positions places = integers_in(call, call.input(1));
  Positions rows = places;
  std::sort(rows.begin(), rows.end());
  rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
  if (!rows.empty() && (rows.front() < 0 || rows.back() >= count)) {
    throw error("an index is outside [0, {})", count);
  }
  for (std::int64_t& place : places) place = std::ranges::lower_bound(rows, place) - rows.begin();
  call.set_output(
      0, sum_picked_rows(call, shares, call.input(2), vector_of(call, places), std::ssize(rows)));
  call.set_output(1, integer_vector(call, call.input(1).dtype(), rows));
}

void add_sparse_segment_ops(OpRegistry& ops, const std::string& name, SegmentScale scale) {
  const Attrs types = {{"Tidx", DType::int32}, {"Tsegmentids", DType::int32}};
  OpDef sum = {.name = name,
               .inputs = {"data: T", "indices: Tidx", "segment_ids: Tsegmentids"},
               .outputs = {"output: T"},
               .defaults = types,
               .shape = some_rows_shape,
               .kernel = [scale](KernelCall& call) { return sum_sparse_segments(call, scale); }};
  sum.defaults.set("sparse_gradient", false);
  ops.add(sum);
  sum.defaults.set("Tnumsegments", DType::int32);
  ops.add(with_extra_input(sum, name + "WithNumSegments", "num_segments: Tnumsegments"));

  OpDef gradient = {
      .name = name + "Grad",
      .inputs = {"grad: T", "indices: Tidx", "segment_ids: Tsegmentids", "output_dim0: int32"},
      .outputs = {"output: T"},
      .defaults = types,
      .shape = shapes_by(some_rows_shape, any_vector_shape),
      .kernel = [scale](KernelCall& call) { spread_sparse_segments(call, scale); }};
  ops.add(gradient);
  gradient.inputs.back() = "dense_output_dim0: int32";
  ops.add(with_extra_output(gradient, name + "GradV2", "sorted_unique_indices: Tidx"));
}

}  // namespace

Tensor reduce_segments(const KernelCall& call, const Reduction& reduction, const Tensor& data,
                       const Tensor& ids, std::int64_t count) {
  SegmentTotals totals(call, reduction, data, segments_sizes(data.shape(), ids.shape(), count));
  if (is_count(ids)) {
    totals.add(0, 0, ids.size());
  } else {
    for (std::int64_t row = 0, rows = ids.size(); row < rows; ++row) {
      if (const std::int64_t id = integer_at(ids, row); id >= 0) totals.add(row, id);
    }
  }
  return std::move(totals).finish();
}

Tensor sum_segments(const KernelCall& call, const Tensor& data, const Tensor& ids,
                    std::int64_t count) {
  return reduce_segments(call, summation(data.dtype()), data, ids, count);
}

void add_segment_ops(OpRegistry& ops) {
  const auto add = [&](const std::string& total, ReductionFamily family) {
    ops.add(unsorted_segment_op("UnsortedSegment" + total, family));
    ops.add(unsorted_segment_op("Segment" + total + "V2", family));
    ops.add(sorted_segment_op("Segment" + total, family));
  };
  add("Sum", summation);
  add("Prod", product_reduction);
  add("Max", with_finite_identity<maximum_reduction, true>);
  add("Min", with_finite_identity<minimum_reduction, false>);
  ops.add(sorted_segment_op("SegmentMean", summation, SegmentScale::mean));
  add_sparse_segment_ops(ops, "SparseSegmentSum", SegmentScale::none);
  add_sparse_segment_ops(ops, "SparseSegmentMean", SegmentScale::mean);
  add_sparse_segment_ops(ops, "SparseSegmentSqrtN", SegmentScale::root);
}

}  // namespace sluice

/// Ops that put numbers in bins: by their value, by boundaries, or by a search in sorted data.

#include <algorithm>
#include <cmath>

#include "kernels/math/cast.h"
#include "kernels/math/segments.h"
#include "kernels/support/arguments.h"
#include "kernels/support/copying.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

/// What the ops like Bincount count. Each row of the result has `size` bins.
struct BinCounter {
  const Tensor& values;
  const Tensor& size;
  /// If it is empty, each value weighs 1.
  const Tensor& weights;
  bool is_binary = false;

  /// `rows` is the shape of the result without its bins, and value i belongs to row_of(i).
  template <class F>
  Tensor count(const KernelCall& call, const Shape& rows, F row_of) const {
    const std::int64_t bins = read_count(size, "the size");
    const std::int64_t total = multiply_sizes(count_in(rows), bins);
    if (weights.size() > 0) expect_shape(weights, values.shape(), "the weights");
    Positions ids = integers_in(call, values);
    for (std::int64_t i = 0; i < std::ssize(ids); ++i) {
      if (ids[i] < 0) throw error("the values must not be negative, but one is {}", ids[i]);
      ids[i] = ids[i] < bins ? row_of(i) * bins + ids[i] : -1;
    }
    const Shape flat = {values.size()};
    const bool is_weighted = weights.size() > 0 && !is_binary;
    Tensor sums = sum_segments(
        call, is_weighted ? weights.reshaped(flat) : filled(call, flat, std::int64_t{1}),
        vector_of(call, ids), total);
    if (is_binary) sums = cast_tensor(call, std::move(sums), DType::boolean);
    return with_shape(cast_tensor(call, std::move(sums), weights.dtype()),
                      join_shapes(rows, {bins}));
  }
};

Tensor count_all_bins(KernelCall& call) {
  const BinCounter counter = {call.input(0), call.input(1), call.input(2)};
  return counter.count(call, {}, [](std::int64_t /*i*/) { return 0; });
}

Tensor count_dense_bins(KernelCall& call, bool is_binary) {
  const Shape& shape = call.input(0).shape();
  if (shape.rank() > 2)
    throw error("the input must have at most 2 axes, but has the shape {}", shape);
  const BinCounter counter = {call.input(0), call.input(1), call.input(2), is_binary};
  if (shape.rank() < 2) return counter.count(call, {}, [](std::int64_t /*i*/) { return 0; });
  return counter.count(call, {shape[0]}, [&](std::int64_t i) { return i / shape[1]; });
}

Tensor count_sparse_bins(KernelCall& call, bool is_binary) {
  const Shape shape = read_sizes(call.input(2), "the dense shape");
  expect_shape(call.input(0), {call.input(1).size(), shape.rank()}, "the indices");
  const BinCounter counter = {call.input(1), call.input(3), call.input(4), is_binary};
  if (shape.rank() < 2) return counter.count(call, {}, [](std::int64_t /*i*/) { return 0; });
  return counter.count(call, {shape[0]}, [&](std::int64_t i) {
    return checked_index(integer_at(call.input(0), i * shape.rank()), shape[0], "the row");
  });
}

Tensor count_ragged_bins(KernelCall& call, bool is_binary) {
  const Positions splits = read_row_splits(call, call.input(0), call.input(1).size());
  const BinCounter counter = {call.input(1), call.input(2), call.input(3), is_binary};
  return counter.count(call, {std::ssize(splits) - 1}, [&](std::int64_t i) {
    return std::ranges::upper_bound(splits, i) - splits.begin() - 1;
  });
}

/// Numbers outside the range count towards its first or its last bin.
Tensor fixed_width_histogram(KernelCall& call, DType dtype) {
  expect_shape(call.input(1), {2}, "the range");
  const Tensor values = cast_tensor(call, call.input(0), DType::float64);
  const Tensor range = cast_tensor(call, call.input(1), DType::float64);
  const double low = range.values<double>()[0];
  const double high = range.values<double>()[1];
  const std::int64_t bins = read_count(call.input(2), "nbins");
  const double width = (high - low) / static_cast<double>(bins);
  if (!std::isfinite(width) || width <= 0)
    throw error("[{}, {}) cannot have {} bins", low, high, bins);
  Positions counts(bins, call);
  for (const double x : values.values<double>()) {
    if (std::isnan(x)) throw Error("a histogram has no bin for NaN");
    ++counts[static_cast<std::int64_t>(std::clamp((x - low) / width, 0.0, bins - 1.0))];
  }
  return integer_vector(call, dtype, counts);
}

/// Each element's bucket is the number of boundaries that it reaches.
Kernel bucketize_kernel(const Node& node) {
  const auto& boundaries = node.attr<std::vector<float>>("boundaries");
  if (!std::ranges::is_sorted(boundaries)) throw Error("the attr 'boundaries' must be sorted");
  return [boundaries](KernelCall& call) {
    const Tensor& input = call.input(0);
    Tensor result = call.allocate(DType::int32, input.shape());
    dispatch<Union<Floats, Indices>>(input.dtype(), [&]<class T>() {
      std::ranges::transform(input.values<T>(), result.mutable_values<int>().begin(), [&](T x) {
        return static_cast<int>(std::upper_bound(boundaries.begin(), boundaries.end(), x) -
                                boundaries.begin());
      });
    });
    return result;
  };
}

/// Where each value would go in its own row of a sorted matrix: before its equals, or after them.
template <bool is_upper>
Tensor search_sorted_rows(KernelCall& call, DType index_type) {
  const Tensor sorted = widest_of_kind(call, call.input(0));
  const Tensor values = widest_of_kind(call, call.input(1));
  expect_rank(sorted, 2, "the sorted inputs");
  expect_shape(values, {sorted.shape()[0], unknown_size}, "the values");
  const std::int64_t length = sorted.shape()[1];
  Positions found(call);
  dispatch<WidestTypes>(sorted.dtype(), [&]<class T>() {
    for (const T& value : values.values<T>()) {
      const T* row = sorted.values<T>().data() + std::ssize(found) / values.shape()[1] * length;
      const auto is_before = [&](const T& x) { return is_upper ? !(value < x) : x < value; };
      found.push_back(std::partition_point(row, row + length, is_before) - row);
    }
  });
  return with_shape(integer_vector(call, index_type, found), values.shape());
}

void add_bincount_ops(OpRegistry& ops) {
  ops.add({.name = "Bincount",
           .inputs = {"arr: int32", "size: int32", "weights: T"},
           .outputs = {"bins: T"},
           .shape = any_vector_shape,
           .kernel = count_all_bins});
  const auto add = [&](const char* name, std::vector<std::string> inputs, KernelMaker kernel) {
    inputs.insert(inputs.end(), {"size: Tidx", "weights: T"});
    ops.add({.name = name,
             .inputs = std::move(inputs),
             .outputs = {"output: T"},
             .defaults = {{"binary_output", false}},
             .kernel = std::move(kernel)});
  };
  add("DenseBincount", {"input: Tidx"}, with_attrs<count_dense_bins>("binary_output"));
  add("SparseBincount", {"indices: int64", "values: Tidx", "dense_shape: int64"},
      with_attrs<count_sparse_bins>("binary_output"));
  add("RaggedBincount", {"splits: int64", "values: Tidx"},
      with_attrs<count_ragged_bins>("binary_output"));
}

}  // namespace

void add_bin_ops(OpRegistry& ops) {
  add_bincount_ops(ops);
  ops.add({.name = "HistogramFixedWidth",
           .inputs = {"values: T", "value_range: T", "nbins: int32"},
           .outputs = {"out: dtype"},
           .defaults = {{"dtype", DType::int32}},
           .shape = any_vector_shape,
           .kernel = with_attrs<fixed_width_histogram>("dtype")});
  ops.add({.name = "Bucketize",
           .inputs = {"input: T"},
           .outputs = {"output: int32"},
           .shape = same_shape_as<0>,
           .kernel = bucketize_kernel});
  const auto add_search = [&](const char* name, KernelMaker kernel) {
    ops.add({.name = name,
             .inputs = {"sorted_inputs: T", "values: T"},
             .outputs = {"output: out_type"},
             .defaults = {{"out_type", DType::int32}},
             .shape = same_shape_as<1>,
             .kernel = std::move(kernel)});
  };
  add_search("LowerBound", with_attrs<search_sorted_rows<false>>("out_type"));
  add_search("UpperBound", with_attrs<search_sorted_rows<true>>("out_type"));
}

}  // namespace sluice

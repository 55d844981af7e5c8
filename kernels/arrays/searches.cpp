/// Ops that find the positions of elements, such as Where and Unique.

#include <algorithm>
#include <string_view>
#include <type_traits>

#include "core/ir/element_functions.h"
#include "kernels/arrays/indexing.h"
#include "kernels/math/cast.h"
#include "kernels/support/arguments.h"
#include "kernels/support/copying.h"
#include "kernels/support/families.h"
#include "kernels/support/scratch_memory.h"
#include "kernels/support/shapes.h"
#include "kernels/support/subgraph.h"

namespace sluice {
namespace {

PartialShape where_shape(const Node& node) { return {unknown_size, node.input(0).shape().rank()}; }

/// The index of each element that is not zero.
Tensor where_not_zero(KernelCall& call) {
  const Tensor& input = call.input(0);
  using Test = bool (*)(const void*, std::int64_t);
  const Test is_set = dispatch<Union<PlainTypes, Complexes>>(input.dtype(), []<class T>() -> Test {
    return [](const void* data, std::int64_t i) { return static_cast<const T*>(data)[i] != T{}; };
  });
  const std::int64_t size = input.size();
  std::int64_t count = 0;
  for (std::int64_t i = 0; i < size; ++i) count += is_set(input.data(), i) ? 1 : 0;

  Tensor result = call.allocate(DType::int64, {count, input.rank()});
  auto* next = static_cast<std::int64_t*>(result.mutable_data());
  for (std::int64_t i = 0; i < size; ++i) {
    if (!is_set(input.data(), i)) continue;
    std::int64_t rest = i;
    for (int axis = input.rank() - 1; axis >= 0; --axis) {
      next[axis] = rest % input.shape()[axis];
      rest /= input.shape()[axis];
    }
    next += input.rank();
  }
  return result;
}

Tensor inverse_permutation(KernelCall& call) {
  const Tensor& input = call.input(0);
  expect_rank(input, 1, "the permutation");
  Tensor result = call.allocate(input.dtype(), input.shape());
  dispatch<Indices>(input.dtype(), [&]<class T>() {
    const std::span<T> inverse = result.mutable_values<T>();
    std::fill(inverse.begin(), inverse.end(), -1);
    T position = 0;
    for (const T index : input.values<T>()) {
      if (index < 0 || index >= std::ssize(inverse) || inverse[index] >= 0) {
        throw error("{} is not a permutation, because of {}", to_string(input, 20), index);
      }
      inverse[index] = position++;
    }
  });
  return result;
}

/// The key for an element in a table. A string's is a view, so that no text is copied.
template <class T>
using SearchKey = std::conditional_t<std::is_same_v<T, std::string>, std::string_view, T>;

/// The positions of the elements of x that equal none in y.
template <class T>
Positions positions_not_in(std::span<const T> x, std::span<const T> y, const KernelCall& call) {
  ScratchVector<SearchKey<T>> sorted(y.begin(), y.end(), call);
  std::erase_if(sorted, is_nan<SearchKey<T>>);
  std::sort(sorted.begin(), sorted.end());
  Positions positions(call);
  for (std::int64_t i = 0; i < std::ssize(x); ++i) {
    if (is_nan<SearchKey<T>>(x[i]) || !std::binary_search(sorted.begin(), sorted.end(), x[i])) {
      positions.push_back(i);
    }
  }
  return positions;
}

void list_diff(KernelCall& call, DType index_type) {
  expect_rank(call.input(0), 1, "x");
  expect_rank(call.input(1), 1, "y");
  const Tensor x = widest_of_kind(call, call.input(0));
  const Tensor y = widest_of_kind(call, call.input(1));
  const auto kept = dispatch<WidestTypes>(
      x.dtype(), [&]<class T>() { return positions_not_in(x.values<T>(), y.values<T>(), call); });
  Tensor positions = integer_vector(call, index_type, kept);
  call.set_output(0, gather_slices(call, call.input(0), positions, 0, 0));
  call.set_output(1, std::move(positions));
}

/// The distinct slices of a tensor along an axis, in the order in which they first appear.
struct DistinctSlices {
  DistinctSlices(const KernelCall& call, const Tensor& input, int axis)
      : firsts(call), groups(call) {
    const Tensor x = widest_of_kind(call, input);
    if (x.rank() > 1) {
      group_slices(call, x, axis);
    } else {
      dispatch<WidestTypes>(x.dtype(),
                            [&]<class T>() { group<SearchKey<T>>(call, x.values<T>()); });
    }
  }

  template <class Key, class Range>
  void group(const KernelCall& call, const Range& items) {
    ScratchHashMap<Key, std::int64_t> group_of(call);
    for (const auto& item : items) {
      const auto [entry, is_new] = group_of.try_emplace(item, std::ssize(firsts));
      if (is_new) firsts.push_back(std::ssize(groups));
      groups.push_back(entry->second);
    }
  }

  /// Once the elements have been numbered, a slice's key is the bytes of its numbers.
  void group_slices(const KernelCall& call, const Tensor& x, int axis) {
    const Shape view = {count_in(x.shape(), 0, axis), x.shape()[axis],
                        count_in(x.shape(), axis + 1)};
    const DistinctSlices elements(
        call, reordered(call, x.reshaped(view), {1, 0, 2}).reshaped({x.size()}), 0);
    const std::size_t bytes = view[0] * view[2] * sizeof(std::int64_t);
    ScratchVector<std::string_view> keys(call);
    for (std::int64_t i = 0; i < view[1]; ++i) {
      keys.emplace_back(reinterpret_cast<const char*>(elements.groups.data()) + i * bytes, bytes);
    }
    group<std::string_view>(call, keys);
  }

  /// Where each distinct slice first appears, and which of them each slice is.
  Positions firsts, groups;
};

void find_unique(KernelCall& call, DType index_type) {
  const Tensor& input = call.input(0);
  const Shape axes = call.input_count() > 1 ? read_integers(call.input(1), "the axis") : Shape{};
  if (axes.rank() > 1) throw error("there must be at most one axis, but they are {}", axes);
  if (axes.rank() == 0) expect_rank(input, 1, "x");
  if (is_count(input) && index_type == DType::int32 && call.output_count() == 2 &&
      axes.rank() == 0) {
    return set_all_outputs(call, {input, input});  // As in the gradient of a stack.
  }
  const int axis = checked_axis(axes.rank() == 0 ? 0 : axes[0], input.rank());
  const DistinctSlices slices(call, input, axis);
  call.set_output(0, gather_slices(call, input, vector_of(call, slices.firsts), axis, 0));
  call.set_output(1, integer_vector(call, index_type, slices.groups));
  if (call.output_count() == 2) return;
  Positions counts(slices.firsts.size(), call);
  for (const std::int64_t group : slices.groups) ++counts[group];
  call.set_output(2, integer_vector(call, index_type, counts));
}

void add_unique_ops(OpRegistry& ops) {
  OpDef op = {.name = "Unique",
              .inputs = {"x: T"},
              .outputs = {"y: T", "idx: out_idx"},
              .defaults = {{"out_idx", DType::int32}},
              .shape = shapes_by(any_vector_shape, same_shape_as<0>, any_vector_shape),
              .kernel = with_attrs<find_unique>("out_idx")};
  ops.add(op);
  ops.add(with_extra_output(op, "UniqueWithCounts", "count: out_idx"));
  op = with_extra_input(op, "UniqueV2", "axis: Taxis");
  op.defaults.set("Taxis", DType::int64);
  op.shape = shapes_by(first_input_rank, any_vector_shape);
  ops.add(op);
  ops.add(with_extra_output(op, "UniqueWithCountsV2", "count: out_idx"));
}

/// A column of indices, one for each axis, for each position in row-major order.
Tensor unravel_positions(KernelCall& call) {
  const Shape shape = read_sizes(call.input(1), "dims");
  const Tensor& positions = call.input(0);
  if (positions.rank() > 0) expect_rank(positions, 1, "the indices");
  Positions indices(shape.rank() * positions.size(), call);
  for (std::int64_t i = 0; i < positions.size(); ++i) {
    const Shape index = index_of_element(
        shape, checked_index(integer_at(positions, i), count_in(shape), "an index"));
    for (int axis = 0; axis < shape.rank(); ++axis)
      indices[axis * positions.size() + i] = index[axis];
  }
  return with_shape(integer_vector(call, positions.dtype(), indices),
                    join_shapes({shape.rank()}, positions.shape()));
}

}  // namespace

void add_search_ops(OpRegistry& ops) {
  ops.add({.name = "Where",
           .inputs = {"input: T"},
           .outputs = {"index: int64"},
           .defaults = {{"T", DType::boolean}},
           .shape = where_shape,
           .kernel = where_not_zero});
  ops.add({.name = "InvertPermutation",
           .inputs = {"x: T"},
           .outputs = {"y: T"},
           .defaults = {{"T", DType::int32}},
           .shape = same_shape_as<0>,
           .kernel = inverse_permutation});
  ops.add({.name = "ListDiff",
           .inputs = {"x: T", "y: T"},
           .outputs = {"out: T", "idx: out_idx"},
           .defaults = {{"out_idx", DType::int32}},
           .shape = any_vector_shape,
           .kernel = with_attrs<list_diff>("out_idx")});
  add_unique_ops(ops);
  ops.add({.name = "UnravelIndex",
           .inputs = {"indices: Tidx", "dims: Tidx"},
           .outputs = {"output: Tidx"},
           .defaults = {{"Tidx", DType::int32}},
           .kernel = unravel_positions});
}

}  // namespace sluice

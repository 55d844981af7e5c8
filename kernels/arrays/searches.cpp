/// Ops that find the positions of elements: Where, InvertPermutation, ListDiff and Unique.

#include <algorithm>
#include <string_view>
#include <type_traits>

#include "core/ir/element_functions.h"
#include "kernels/arrays/indexing.h"
#include "kernels/math/cast.h"
#include "kernels/support/arguments.h"
#include "kernels/support/families.h"
#include "kernels/support/scratch_memory.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

PartialShape where_shape(const Node& node) { return {unknown_size, node.input(0).shape().rank()}; }

/// The index of each element that is not zero.
Tensor where_not_zero(KernelCall& call) {
  const Tensor& input = call.input(0);
  using Test = bool (*)(const void*, std::int64_t);
  const Test is_set = dispatch<PlainTypes>(input.dtype(), []<class T>() -> Test {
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
std::pmr::vector<std::int64_t> positions_not_in(std::span<const T> x, std::span<const T> y,
                                                ScratchMemory& scratch) {
  std::pmr::vector<SearchKey<T>> sorted(y.begin(), y.end(), &scratch);
  std::erase_if(sorted, is_nan<SearchKey<T>>);
  std::sort(sorted.begin(), sorted.end());
  std::pmr::vector<std::int64_t> positions(&scratch);
  for (std::int64_t i = 0; i < std::ssize(x); ++i) {
    if (is_nan<SearchKey<T>>(x[i]) || !std::binary_search(sorted.begin(), sorted.end(), x[i])) {
      positions.push_back(i);
    }
  }
  return positions;
}

/// The types that stand for all the others: the widest of each kind.
using Widest = Types<double, std::int64_t, std::string>;

/// Converting to the widest type of a kind keeps equality, and saves instantiating the rest.
Tensor widened(const KernelCall& call, const Tensor& tensor) {
  if (!is_plain(tensor.dtype())) return tensor;
  return cast_tensor(call, tensor, is_floating(tensor.dtype()) ? DType::float64 : DType::int64);
}

void list_diff(KernelCall& call, DType index_type) {
  expect_rank(call.input(0), 1, "x");
  expect_rank(call.input(1), 1, "y");
  const Tensor x = widened(call, call.input(0));
  const Tensor y = widened(call, call.input(1));
  ScratchMemory scratch(call);
  const auto kept = dispatch<Widest>(x.dtype(), [&]<class T>() {
    return positions_not_in(x.values<T>(), y.values<T>(), scratch);
  });
  Tensor positions = integer_vector(call, index_type, kept);
  call.set_output(0, gather_slices(call, call.input(0), positions, 0, 0));
  call.set_output(1, std::move(positions));
}

void unique_types(const Node& node, std::span<ValueType> outputs) {
  outputs[0].shape = {unknown_size};
  outputs[1].shape = {node.input(0).shape()[0]};
}

/// Gives the distinct elements in the order in which they first appear, and where each of the
/// input's elements is among them.
void find_unique(KernelCall& call, DType index_type) {
  expect_rank(call.input(0), 1, "x");
  if (is_count(call.input(0)) && index_type == DType::int32) {  // As in the gradient of a stack.
    call.set_output(1, call.input(0));
    return call.set_output(0, call.input(0));
  }
  const Tensor x = widened(call, call.input(0));
  ScratchMemory scratch(call);
  std::pmr::vector<std::int64_t> firsts(&scratch);
  std::pmr::vector<std::int64_t> groups(&scratch);
  groups.reserve(x.size());
  dispatch<Widest>(x.dtype(), [&]<class T>() {
    std::pmr::unordered_map<SearchKey<T>, std::int64_t> group_of(&scratch);
    for (const T& element : x.values<T>()) {
      const auto [entry, is_new] = group_of.try_emplace(element, std::ssize(firsts));
      if (is_new) firsts.push_back(std::ssize(groups));
      groups.push_back(entry->second);
    }
  });
  const Tensor positions = integer_vector(call, DType::int64, firsts);
  call.set_output(0, gather_slices(call, call.input(0), positions, 0, 0));
  call.set_output(1, integer_vector(call, index_type, groups));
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
  ops.add({.name = "Unique",
           .inputs = {"x: T"},
           .outputs = {"y: T", "idx: out_idx"},
           .defaults = {{"out_idx", DType::int32}},
           .shape = unique_types,
           .kernel = with_attrs<find_unique>("out_idx")});
}

}  // namespace sluice

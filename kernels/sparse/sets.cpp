/// Each row along the last axis of a dense or sparse tensor is a set.

#include <algorithm>
#include <iterator>

#include "core/values/storage.h"
#include "kernels/math/cast.h"
#include "kernels/sparse/sparse_tensor.h"
#include "kernels/support/copying.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

enum class SetOperation : std::uint8_t { a_minus_b, b_minus_a, intersection, union_ };

/// A batch of sets, as the distinct pairs of a set's position and a member, in order.
template <class T>
struct Sets {
  using Members = ScratchVector<std::pair<std::int64_t, T>>;

  /// From the input `first`, or for a sparse tensor the three from there.
  Sets(const KernelCall& call, int first, bool is_sparse) : members(call) {
    const std::optional<SparseTensor> sparse =
        is_sparse ? std::optional(SparseTensor(call, first)) : std::nullopt;
    const Shape& shape = sparse ? sparse->shape : call.input(first).shape();
    if (shape.rank() < 2) throw error("sets need at least 2 axes, but have the shape {}", shape);
    batch = subshape(shape, 0, shape.rank() - 1);
    const Tensor values = widest_of_kind(call, sparse ? sparse->values : call.input(first));
    for (std::int64_t entry = 0; const T& value : values.values<T>()) {
      members.emplace_back(sparse ? position_in(batch, sparse->indices[entry].first(batch.rank()))
                                  : entry / shape[batch.rank()],
                           value);
      ++entry;
    }
    std::ranges::sort(members);
    members.erase(std::unique(members.begin(), members.end()), members.end());
  }

  Members combined(const Sets& other, SetOperation operation) const {
    if (other.batch != batch)
      throw error("there are {} sets on one side and {} on the other", batch, other.batch);
    Members result(members.get_allocator());
    const auto out = std::back_inserter(result);
    if (operation == SetOperation::a_minus_b)
      std::ranges::set_difference(members, other.members, out);
    if (operation == SetOperation::b_minus_a)
      std::ranges::set_difference(other.members, members, out);
    if (operation == SetOperation::intersection)
      std::ranges::set_intersection(members, other.members, out);
    if (operation == SetOperation::union_) std::ranges::set_union(members, other.members, out);
    return result;
  }

  Shape batch;
  Members members;
};

template <class F>
auto dispatch_members(DType dtype, F function) {
  return dispatch<Types<std::int64_t, std::string>>(is_integer(dtype) ? DType::int64 : dtype,
                                                    function);
}

struct SetAttrs {
  explicit SetAttrs(const Node& node)
      : operation(static_cast<SetOperation>(
            read_choice(node, "set_operation", {"a-b", "b-a", "intersection", "union"}))),
        dtype(node.attr<DType>("T")) {}

  SetOperation operation;
  DType dtype;
};

/// The first operand is sparse only if the second is.
void combine_sets(KernelCall& call, const SetAttrs& attrs) {
  const bool are_both_sparse = call.input_count() == 6;
  dispatch_members(attrs.dtype, [&]<class T>() {
    const Sets<T> a(call, 0, are_both_sparse);
    const auto members =
        a.combined(Sets<T>(call, are_both_sparse ? 3 : 1, call.input_count() > 2), attrs.operation);
    SparseIndices indices(call, a.batch.rank() + 1);
    std::int64_t longest = 0;
    for (std::int64_t i = 0, column = 0; i < std::ssize(members); ++i) {
      column = i > 0 && members[i - 1].first == members[i].first ? column + 1 : 0;
      indices.add(join_shapes(index_of_element(a.batch, members[i].first), {column}));
      longest = std::max(longest, column + 1);
    }
    ScratchVector<T> values(call);
    for (const auto& [set, value] : members) values.push_back(value);
    const Tensor result = vector_of(call, values);
    set_sparse_outputs(
        call, indices,
        result.dtype() == attrs.dtype ? result : cast_tensor(call, result, attrs.dtype),
        join_shapes(a.batch, {longest}));
  });
}

Tensor set_sizes(KernelCall& call) {
  return dispatch_members(call.input(1).dtype(), [&]<class T>() {
    const Sets<T> sets(call, 0, /*is_sparse=*/true);
    Tensor sizes = allocate_zeros(call, DType::int32, sets.batch);
    for (const auto& [set, value] : sets.members) ++sizes.mutable_values<std::int32_t>()[set];
    return sizes;
  });
}

}  // namespace

void add_set_ops(OpRegistry& ops) {
  const Attrs defaults = {{"validate_indices", true}};
  const auto add = [&](const char* name, std::vector<std::string> inputs) {
    ops.add({.name = name,
             .inputs = std::move(inputs),
             .outputs = {"result_indices: int64", "result_values: T", "result_shape: int64"},
             .defaults = defaults,
             .shape = sparse_output_types,
             .kernel = with_settings<SetAttrs, combine_sets>()});
  };
  add("DenseToDenseSetOperation", {"set1: T", "set2: T"});
  add("DenseToSparseSetOperation",
      {"set1: T", "set2_indices: int64", "set2_values: T", "set2_shape: int64"});
  add("SparseToSparseSetOperation", {"set1_indices: int64", "set1_values: T", "set1_shape: int64",
                                     "set2_indices: int64", "set2_values: T", "set2_shape: int64"});
  ops.add({.name = "SetSize",
           .inputs = {"set_indices: int64", "set_values: T", "set_shape: int64"},
           .outputs = {"size: int32"},
           .defaults = defaults,
           .shape = any_shape,
           .kernel = with_attrs<set_sizes>()});
}

}  // namespace sluice

/// Sums, products and reductions of sparse tensors.

#include <algorithm>
#include <numeric>

#include <sluice/ops.h>

#include "core/ir/element_functions.h"
#include "kernels/arrays/indexing.h"
#include "kernels/math/arithmetic.h"
#include "kernels/math/cast.h"
#include "kernels/math/reductions.h"
#include "kernels/math/segments.h"
#include "kernels/sparse/sparse_tensor.h"
#include "kernels/support/broadcast.h"
#include "kernels/support/copying.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"
#include "kernels/support/subgraph.h"

namespace sluice {
namespace {

// Two sparse tensors.

/// The entries of two lists of indices together, and which of them each entry of either list is.
struct SparseUnion {
  SparseUnion(const KernelCall& call, const SparseIndices& first, const SparseIndices& second)
      : first_count(first.count()), groups(call, first.followed_by(second)) {}

  std::span<const std::int64_t> places(int list) const {
    const std::span all(groups.of_entry);
    return list == 0 ? all.first(first_count) : all.subspan(first_count);
  }

  /// The values of a list at every place, with zeros where it has none.
  Tensor spread(const KernelCall& call, int list, const Tensor& values) const {
    expect_shape(values, {std::ssize(places(list))}, "the values");
    return sum_segments(call, values, vector_of(call, places(list)), groups.indices.count());
  }

  std::int64_t first_count;
  SparseGroups groups;
};

struct SparsePair {
  explicit SparsePair(const KernelCall& call)
      : a(call, 0), b(call, 3), both(call, a.indices, b.indices) {
    if (a.shape != b.shape)
      throw error("the sparse tensors have the shapes {} and {}", a.shape, b.shape);
  }

  Tensor combined(const KernelCall& call, ElementwiseFamily family) const {
    return family(a.values.dtype())
        .apply(call, both.spread(call, 0, a.values), both.spread(call, 1, b.values));
  }

  SparseTensor a, b;
  SparseUnion both;
};

/// An entry that both have is dropped if the sum's magnitude is below the threshold.
void add_sparse(KernelCall& call) {
  const SparsePair pair(call);
  const double threshold = read_real(call.input(6), "the threshold");
  const Tensor sums = pair.combined(call, addition);
  const Tensor wide = cast_tensor(call, sums, DType::complex128);
  Positions terms(sums.size(), call);
  for (const std::int64_t place : pair.both.groups.of_entry) ++terms[place];
  Positions kept(call);
  for (std::int64_t i = 0; const std::complex<double> sum : wide.values<std::complex<double>>()) {
    if (terms[i] == 1 || !(std::abs(sum) < threshold)) kept.push_back(i);
    ++i;
  }
  set_all_outputs(call, {take_rows(call, pair.both.groups.indices.to_tensor(call), kept),
                         take_rows(call, sums, kept), call.input(2)});
}

void sparse_addition_gradient(KernelCall& call) {
  const SparseIndices of_sum(call, call.input(3));
  for (const int operand : {0, 1}) {
    const SparseUnion both(call, of_sum, SparseIndices(call, call.input(1 + operand)));
    call.set_output(operand, take_rows(call, both.spread(call, 0, call.input(0)), both.places(1)));
  }
}

template <ElementwiseFamily family>
void combine_sparse(KernelCall& call) {
  const SparsePair pair(call);
  set_all_outputs(call, {pair.both.groups.indices.to_tensor(call), pair.combined(call, family)});
}

// A sparse tensor and a dense one.

/// The dense one is broadcast, and the result has just the entries of the sparse one.
template <ElementwiseFamily family>
Tensor combine_with_dense(KernelCall& call) {
  const SparseTensor sparse(call, 0);
  const Tensor& dense = call.input(3);
  if (try_broadcast(dense.shape(), sparse.shape) != sparse.shape) {
    throw error("{} cannot be broadcast to {}", describe(dense), sparse.shape);
  }
  const StridedRegion region = StridedRegion::broadcast(dense.shape(), sparse.shape);
  Positions positions(sparse.indices.count(), call);
  for (std::int64_t entry = 0; entry < std::ssize(positions); ++entry) {
    positions[entry] = std::inner_product(region.strides.begin(), region.strides.end(),
                                          sparse.indices[entry].begin(), std::int64_t{0});
  }
  return family(dense.dtype())
      .apply(call, sparse.values, take_rows(call, dense.reshaped({dense.size()}), positions));
}

template <class T>
void add_scaled_rows(const SparseIndices& indices, int row_axis, const Tensor& scales,
                     const Tensor& rows, Tensor& sums) {
  const std::int64_t width = rows.shape()[1];
  const T* const from = rows.values<T>().data();
  T* const to = sums.mutable_values<T>().data();
  for (std::int64_t entry = 0; const T scale : scales.values<T>()) {
    const SparseIndex index = indices[entry++];
    simd_for(width,
             [=, sum = to + index[row_axis] * width, row = from + index[1 - row_axis] * width](
                 std::int64_t i) { sum[i] = plus(sum[i], times(scale, row[i])); });
  }
}

Tensor multiply_sparse_by_dense(KernelCall& call, bool is_a_adjoint, bool is_b_adjoint) {
  const SparseTensor a(call, 0);
  expect_shape(call.input(2), {2}, "a_shape");
  expect_rank(call.input(3), 2, "b");
  const Tensor b =
      is_b_adjoint ? conjugated(call, reordered(call, call.input(3), {1, 0})) : call.input(3);
  const int row_axis = is_a_adjoint ? 1 : 0;
  if (a.shape[1 - row_axis] != b.shape()[0]) {
    throw error("the sparse matrix has {} columns, but the dense one has {} rows",
                a.shape[1 - row_axis], b.shape()[0]);
  }
  Tensor product = allocate_zeros(call, b.dtype(), {a.shape[row_axis], b.shape()[1]});
  dispatch<Union<Inexacts, Indices>>(b.dtype(), [&]<class T>() {
    add_scaled_rows<T>(a.indices, row_axis, is_a_adjoint ? conjugated(call, a.values) : a.values, b,
                       product);
  });
  return product;
}

PartialShape sparse_product_shape(const Node& node) {
  return {value_as_shape(node.input(2))[node.attr<bool>("adjoint_a") ? 1 : 0],
          node.input(3).shape()[node.attr<bool>("adjoint_b") ? 0 : 1]};
}

// Reductions. Only the entries take part, and not the zeros between them.

/// The entries that differ only along some axes fall into one group. With `keep_dims`, the groups'
/// indices have a 0 for each of those.
struct ReducedEntries {
  ReducedEntries(const KernelCall& call, const SparseTensor& input, const Shape& axes,
                 bool keep_dims)
      : shape(reduced(input.shape, 1, axes, keep_dims)),
        groups(call, reduced_indices(call, input, axes, keep_dims)) {}

  static Shape reduced(SparseIndex index, std::int64_t filler, const Shape& axes, bool keep_dims) {
    AxisSet is_reduced;
    for (const std::int64_t axis : axes)
      is_reduced.set(checked_axis(axis, static_cast<int>(index.size())));
    Shape result;
    for (std::size_t axis = 0; axis < index.size(); ++axis) {
      if (keep_dims || !is_reduced[axis]) result.push_back(is_reduced[axis] ? filler : index[axis]);
    }
    return result;
  }

  SparseIndices reduced_indices(const KernelCall& call, const SparseTensor& input,
                                const Shape& axes, bool keep_dims) const {
    SparseIndices indices(call, shape.rank());
    for (std::int64_t entry = 0; entry < input.indices.count(); ++entry)
      indices.add(reduced(input.indices[entry], 0, axes, keep_dims));
    return indices;
  }

  Shape shape;
  SparseGroups groups;
};

/// The result is sparse if the op has three outputs.
template <ReductionFamily family>
void reduce_sparse(KernelCall& call, bool keep_dims) {
  const SparseTensor input(call, 0);
  const ReducedEntries reduced(call, input, read_integers(call.input(3), "the axes"), keep_dims);
  const SparseIndices& indices = reduced.groups.indices;
  const Tensor totals = reduce_segments(call, family(input.values.dtype()), input.values,
                                        vector_of(call, reduced.groups.of_entry), indices.count());
  if (call.output_count() == 3) return set_sparse_outputs(call, indices, totals, reduced.shape);
  Tensor dense = allocate_zeros(call, totals.dtype(), reduced.shape);
  const RunCopier copy(totals, dense);
  for (std::int64_t group = 0; group < indices.count(); ++group)
    copy(group, position_in(reduced.shape, indices[group]), 1);
  call.set_output(0, std::move(dense));
}

/// Along the last axis.
Kernel sparse_softmax_kernel(const Node& node) {
  const Subgraph softmax_by_group(
      node, {node.attr<DType>("T"), DType::int64, DType::int64}, [](const Values& in) {
        const auto over_group = [&](const char* op, Value x) {
          return gather(apply_op(op, {x, in[1], in[2]}), in[1]);
        };
        const Value powers = exp(in[0] - over_group("UnsortedSegmentMax", in[0]));
        return Values{powers / over_group("UnsortedSegmentSum", powers)};
      });
  return [softmax_by_group](KernelCall& call) {
    const SparseTensor input(call, 0);
    const SparseGroups groups = ReducedEntries(call, input, {-1}, false).groups;
    return softmax_by_group(
        call, {input.values, vector_of(call, groups.of_entry), groups.indices.count()})[0];
  };
}

void add_sparse_pair_ops(OpRegistry& ops) {
  OpDef op = {.name = {},
              .inputs = {"a_indices: int64", "a_values: T", "a_shape: int64", "b_indices: int64",
                         "b_values: T", "b_shape: int64"},
              .outputs = {"output_indices: int64", "output_values: T"},
              .shape = shapes_by(any_matrix_shape, any_vector_shape)};
  for (const auto& [name, kernel] :
       {std::pair{"SparseSparseMaximum", &combine_sparse<maximum_function>},
        std::pair{"SparseSparseMinimum", &combine_sparse<minimum_function>}}) {
    op.name = name;
    op.kernel = kernel;
    ops.add(op);
  }
  op.outputs = {"sum_indices: int64", "sum_values: T", "sum_shape: int64"};
  op.kernel = add_sparse;
  ops.add(with_extra_input(op, "SparseAdd", "thresh: Treal"));
  ops.add({.name = "SparseAddGrad",
           .inputs = {"backprop_val_grad: T", "a_indices: int64", "b_indices: int64",
                      "sum_indices: int64"},
           .outputs = {"a_val_grad: T", "b_val_grad: T"},
           .shape = any_vector_shape,
           .kernel = sparse_addition_gradient});
}

void add_sparse_reduction_ops(OpRegistry& ops, const std::string& name, const KernelMaker& kernel) {
  OpDef op = {.name = name,
              .inputs = {"input_indices: int64", "input_values: T", "input_shape: int64",
                         "reduction_axes: int32"},
              .outputs = {"output: T"},
              .defaults = {{"keep_dims", false}},
              .kernel = kernel};
  ops.add(op);
  op.name += "Sparse";
  op.outputs = {"output_indices: int64", "output_values: T", "output_shape: int64"};
  op.shape = sparse_output_types;
  ops.add(std::move(op));
}

}  // namespace

void add_sparse_arithmetic_ops(OpRegistry& ops) {
  add_sparse_pair_ops(ops);
  add_sparse_reduction_ops(ops, "SparseReduceSum",
                           with_attrs<reduce_sparse<summation>>("keep_dims"));
  add_sparse_reduction_ops(ops, "SparseReduceMax",
                           with_attrs<reduce_sparse<maximum_reduction>>("keep_dims"));
  OpDef op = {.name = "SparseSoftmax",
              .inputs = {"sp_indices: int64", "sp_values: T", "sp_shape: int64"},
              .outputs = {"output: T"},
              .shape = same_shape_as<1>,
              .kernel = sparse_softmax_kernel};
  ops.add(op);
  for (const auto& [name, kernel] :
       {std::pair{"SparseDenseCwiseAdd", &combine_with_dense<addition>},
        std::pair{"SparseDenseCwiseMul", &combine_with_dense<multiplication>},
        std::pair{"SparseDenseCwiseDiv", &combine_with_dense<division>}}) {
    op.kernel = kernel;
    ops.add(with_extra_input(op, name, "dense: T"));
  }
  ops.add({.name = "SparseTensorDenseMatMul",
           .inputs = {"a_indices: Tindices", "a_values: T", "a_shape: int64", "b: T"},
           .outputs = {"product: T"},
           .defaults = {{"Tindices", DType::int64}, {"adjoint_a", false}, {"adjoint_b", false}},
           .shape = sparse_product_shape,
           .kernel = with_attrs<multiply_sparse_by_dense>("adjoint_a", "adjoint_b")});
}

}  // namespace sluice

/// Sparse tensors to and from variants, in which a loop maps over their rows. Each takes three: its
/// indices, its values and its shape.

#include <algorithm>

#include "core/objects/ragged_value.h"
#include "core/objects/variant_array.h"
#include "core/ops/run_context.h"
#include "kernels/arrays/indexing.h"
#include "kernels/sparse/sparse_tensor.h"
#include "kernels/support/copying.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

void add_sparse_variants(const KernelCall& call, const SparseIndices& indices, const Tensor& values,
                         const Shape& shape, std::vector<Tensor>& variants) {
  for (const Tensor& part : {indices.to_tensor(call), values, vector_of(call, shape)}) {
    variants.push_back(
        make_object<RaggedValue>(call.context().memory(), std::vector<Tensor>(), part));
  }
}

Tensor sparse_to_variants(KernelCall& call) {
  const SparseTensor sparse(call, 0);
  std::vector<Tensor> variants;
  add_sparse_variants(call, sparse.indices, sparse.values, sparse.shape, variants);
  return VariantArray::of({3}, std::move(variants), call.context().memory());
}

Tensor sparse_rows_to_variants(KernelCall& call) {
  const SparseTensor sparse(call, 0);
  if (sparse.shape.rank() < 2)
    throw error("a sparse tensor of the shape {} has no rows", sparse.shape);
  const Positions order = sparse.indices.sorted_order();
  std::vector<Tensor> variants;
  auto next = order.begin();
  for (std::int64_t row = 0; row < sparse.shape[0]; ++row) {
    const auto first = next;
    SparseIndices indices(call, sparse.shape.rank() - 1);
    for (; next != order.end() && sparse.indices[*next][0] == row; ++next)
      indices.add(sparse.indices[*next].subspan(1));
    add_sparse_variants(call, indices, take_rows(call, sparse.values, {first, next}),
                        subshape(sparse.shape, 1), variants);
  }
  return VariantArray::of({sparse.shape[0], 3}, std::move(variants), call.context().memory());
}

/// The axes of the variants come first, but for their last. Each other is as long as its longest.
void sparse_from_variants(KernelCall& call, DType dtype) {
  const Shape& given = call.input(0).shape();
  if (given.element_count() == 0 || given.rank() == 0 || given[given.rank() - 1] != 3)
    throw error("the shape {} is not that of sparse tensors", given);
  const Shape batch = subshape(given, 0, given.rank() - 1);
  const auto variants = VariantArray::elements_of(call.input(0));
  const auto part = [&](std::int64_t i) -> const Tensor& {
    return object_of<RaggedValue>(variants[i]).values();
  };
  Shape bounds = read_sizes(part(2), "the dense shape");
  SparseIndices indices(call, batch.rank() + bounds.rank());
  std::vector<Tensor> values = {Tensor::zeros(dtype, {0})};
  for (std::int64_t i = 0; i < batch.element_count(); ++i) {
    expect_alike(part(2), part(3 * i + 2));
    const SparseTensor one(call, part(3 * i), values.emplace_back(part(3 * i + 1)),
                           part(3 * i + 2));
    for (int axis = 0; axis < bounds.rank(); ++axis)
      bounds[axis] = std::max(bounds[axis], one.shape[axis]);
    for (std::int64_t entry = 0; entry < one.indices.count(); ++entry) {
      Shape index = index_of_element(batch, i);
      for (const std::int64_t along : one.indices[entry]) index.push_back(along);
      indices.add(index);
    }
  }
  set_sparse_outputs(call, indices, joined_elements(call, values, {indices.count()}),
                     join_shapes(batch, bounds));
}

/// The ops can also use strings of TensorProtos, which Sluice does not make or parse.
KernelMaker for_variants(const char* attr, const KernelMaker& kernel) {
  return [=](const Node& node) {
    if (node.attr<DType>(attr) != DType::variant) reject_dtype(node.attr<DType>(attr));
    return kernel(node);
  };
}

}  // namespace

void add_sparse_variant_ops(OpRegistry& ops) {
  const auto add = [&](const char* name, ShapeRule shape, const KernelMaker& kernel) {
    ops.add({.name = name,
             .inputs = {"sparse_indices: int64", "sparse_values: T", "sparse_shape: int64"},
             .outputs = {"serialized_sparse: out_type"},
             .defaults = {{"out_type", DType::string}},
             .shape = std::move(shape),
             .kernel = for_variants("out_type", kernel)});
  };
  add("SerializeSparse", fixed_shape<3>, sparse_to_variants);
  add("SerializeManySparse", fixed_shape<unknown_size, 3>, sparse_rows_to_variants);
  ops.add({.name = "DeserializeSparse",
           .inputs = {"serialized_sparse: Tserialized"},
           .outputs = {"sparse_indices: int64", "sparse_values: dtype", "sparse_shape: int64"},
           .defaults = {{"Tserialized", DType::string}},
           .shape = sparse_output_types,
           .kernel = for_variants("Tserialized", with_attrs<sparse_from_variants>("dtype"))});
}

}  // namespace sluice

/// Sparse and ragged tensors. Only their values have gradients.

#include "core/support/errors.h"
#include "gradients/rules/families.h"
#include "gradients/rules/support.h"

namespace sluice::rules {
namespace {

/// For a node whose first three inputs are a sparse tensor: the element of a dense one, which is
/// broadcast, at each of its entries.
Value at_entries(const Node& node, Value dense) {
  const Value zeros =
      apply_op("Fill", {sizes_of(node.input(1)), Operand(0).in(node.graph(), dense.dtype())});
  return apply_op("SparseDenseCwiseAdd", {node.input(0), zeros, node.input(2), dense});
}

/// The adjoint of that, for input 3.
Value collected_by_dense(const Node& node, Value g) {
  const Value dense = node.input(3);
  return reshape_like(apply_op("UnsortedSegmentSum",
                               {g, at_entries(node, positions_in(dense)), element_count(dense)}),
                      dense);
}

void add_elementwise_rules(GradientRules& rules) {
  rules.add("SparseDenseCwiseAdd", [](const Node& node, Value dy) {
    return Gradients{{}, dy, {}, collected_by_dense(node, dy)};
  });
  rules.add("SparseDenseCwiseMul", [](const Node& node, Value dy) {
    return Gradients{
        {}, dy * at_entries(node, node.input(3)), {}, collected_by_dense(node, dy * node.input(1))};
  });
  rules.add("SparseDenseCwiseDiv", [](const Node& node, Value dy) {
    const Value dvalues = dy / at_entries(node, node.input(3));
    return Gradients{{}, dvalues, {}, collected_by_dense(node, -dvalues * node.output())};
  });
  rules.add("SparseAdd", [](const Node& node, const Gradients& outputs) {
    const Node& parts = node.graph().add(
        {"SparseAddGrad", {outputs[1], node.input(0), node.input(3), node.output(0)}});
    return Gradients{{}, parts.output(0), {}, {}, parts.output(1)};
  });
}

Gradients sparse_sum_gradient(const Node& node, Value dy) {
  const Value sizes = cast(node.input(2), DType::int32);
  const Value rank = apply_op("Size", {sizes});
  const Value axes = reshape(node.input(3), std::vector{-1}) % rank;
  return {{},
          at_entries(node, reshape(dy, apply_op("DynamicStitch",
                                                {range(0, rank), axes, sizes, ones_like(axes)})))};
}

Gradients sparse_softmax_gradient(const Node& node, Value dy) {
  const Value y = node.output();
  const Value sums =
      apply_op("SparseReduceSum", {node.input(0), dy * y, node.input(2), integers(y, {-1})},
               {{"keep_dims", true}});
  return {{}, y * (dy - at_entries(node, sums))};
}

Gradients sparse_product_gradient(const Node& node, Value dc) {
  const auto adjoint_if = [](bool is_adjoint, Value x) {
    return is_adjoint ? conjugate(transpose(x, {1, 0})) : x;
  };
  const bool is_a_adjoint = node.attr<bool>("adjoint_a");
  const bool is_b_adjoint = node.attr<bool>("adjoint_b");
  const Value rows = gather(node.input(0), is_a_adjoint ? 1 : 0, /*axis=*/1);
  const Value columns = gather(node.input(0), is_a_adjoint ? 0 : 1, /*axis=*/1);
  const Value da = sum(
      gather(dc, rows) * conjugate(gather(adjoint_if(is_b_adjoint, node.input(3)), columns)), {1});
  const Value db = apply_op(node.op(), {node.input(0), node.input(1), node.input(2), dc},
                            {{"adjoint_a", !is_a_adjoint}});
  return {{}, is_a_adjoint ? conjugate(da) : da, {}, adjoint_if(is_b_adjoint, db)};
}

/// A row that got no gradient has zeros, as many as the splits of all its axes together say.
Gradients to_variant_gradient(const Node& node, Value dvariants) {
  const Value values = node.inputs().back();
  if (!is_inexact(values.dtype())) return {};
  Value splits = node.input(0);
  if (node.inputs().size() == 1) {
    splits = node.attr<bool>("batched_input") ? range(0, size_along(values, 0) + 1)
                                              : node.graph().constant(0);
  }
  for (std::size_t axis = 1; axis + 1 < node.inputs().size(); ++axis)
    splits = gather(node.inputs()[axis], splits);
  Gradients inputs(node.inputs().size());
  inputs.back() = apply_op("RaggedTensorToVariantGradient", {dvariants, splits, sizes_of(values)},
                           {{"Tvalues", values.dtype()}});
  return inputs;
}

/// An input of unknown rank is taken for a scalar. If it is not, the gradient fails for its shape.
Gradients from_variant_gradient(const Node& node, const Gradients& outputs) {
  int rank = node.input(0).shape().rank();
  if (const auto inner = node.attr<std::int64_t>("input_ragged_rank"); rank < 0 && inner >= 0)
    rank = node.output_count() - 1 - static_cast<int>(inner);
  if (rank > 1) throw Error("it has a gradient only if its input is a scalar or a vector");
  Values parts = node.outputs();
  parts.back() = outputs.back();
  Attrs attrs = attrs_of(node, {"Tsplits"});
  attrs.set("batched_input", rank == 1);
  return {apply_op("RaggedTensorToVariant", parts, attrs)};
}

}  // namespace

void add_sparse_rules(GradientRules& rules) {
  for (const char* op :
       {"SparseToDense", "SparseReorder", "SparseConcat", "SparseSlice", "SparseSliceGrad",
        "SparseSplit", "SparseAddGrad", "SparseFillEmptyRows", "RaggedFillEmptyRows",
        "RaggedGather", "RaggedTensorToSparse", "RaggedTensorToTensor"}) {
    rules.add(op, gradient_by_origins);
  }
  add_elementwise_rules(rules);
  rules.add("SparseReduceSum", sparse_sum_gradient);
  rules.add("SparseSoftmax", sparse_softmax_gradient);
  rules.add("SparseTensorDenseMatMul", sparse_product_gradient);
  rules.add("RaggedTensorToVariant", to_variant_gradient);
  rules.add("RaggedTensorFromVariant", from_variant_gradient);
}

}  // namespace sluice::rules

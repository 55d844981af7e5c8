/// Ops that reshape, join, cut, pad, reorder and repeat. The gradient goes back the way that the
/// elements came.

#include "gradients/rules/families.h"
#include "gradients/rules/support.h"

namespace sluice::rules {
namespace {

void add_reshaping_rules(GradientRules& rules) {
  rules.add("Reshape",
            [](const Node& node, Value dy) { return Gradients{reshape_like(dy, node.input(0))}; });
  rules.add("ExpandDims", [](const Node& node, Value dy) {
    const std::optional<int> axis = known_integer(node.input(1));
    if (!axis) return Gradients{reshape_like(dy, node.input(0))};
    return Gradients{
        apply_op("Squeeze", {dy}, {{"squeeze_dims", std::vector<std::int64_t>{*axis}}})};
  });
  rules.add("Squeeze", [](const Node& node, Value dy) {
    const auto& axes = node.attr<std::vector<std::int64_t>>("squeeze_dims");
    if (axes.size() != 1) return Gradients{reshape_like(dy, node.input(0))};
    return Gradients{expand_dims(dy, static_cast<int>(axes[0]))};
  });
}

Value joined_along(Gradients pieces, Value axis) {
  if (pieces.size() == 1) return pieces[0];
  pieces.push_back(axis);
  return apply_op("ConcatV2", std::move(pieces));
}

void add_joining_rules(GradientRules& rules) {
  rules.add("ConcatV2", [](const Node& node, Value dy) {
    return cut_like(node.inputs().first(node.inputs().size() - 1), dy, node.inputs().back());
  });
  rules.add("Concat", [](const Node& node, Value dy) {
    Gradients inputs = cut_like(node.inputs().subspan(1), dy, node.input(0));
    inputs.insert(inputs.begin(), Value());
    return inputs;
  });
  rules.add("Split", [](const Node& node, const Gradients& outputs) {
    return Gradients{{}, joined_along(or_zeros(outputs, node), node.input(0))};
  });
  rules.add("SplitV", [](const Node& node, const Gradients& outputs) {
    return Gradients{joined_along(or_zeros(outputs, node), node.input(2))};
  });
  rules.add("Pack", [](const Node& node, Value dy) {
    Attrs attrs = attrs_of(node, {"axis"});
    attrs.set("num", node.inputs().size());
    return node.graph().add({"Unpack", {dy}, attrs}).outputs();
  });
  rules.add("Unpack", [](const Node& node, const Gradients& outputs) {
    return Gradients{apply_op("Pack", or_zeros(outputs, node), attrs_of(node, {"axis"}))};
  });
}

Gradients pad_gradient(const Node& node, Value dy) {
  const Value x = node.input(0);
  const Value paddings = node.input(1);
  const Value before = cast_to(gather(paddings, 0, /*axis=*/1), DType::int32);
  const Value dx = apply_op("Slice", {dy, before, sizes_of(x)});
  if (node.op() == "Pad") return {dx};
  const Value inside = apply_op("Pad", {ones_like(dx), paddings});
  return {dx, {}, sum(where(equal(inside, 0), dy, 0))};
}

void add_cutting_rules(GradientRules& rules) {
  rules.add("Slice", [](const Node& node, Value dy) {
    const Value before = cast_to(node.input(1), DType::int32);
    const Value after = sizes_of(node.input(0)) - before - sizes_of(dy);
    return Gradients{apply_op("Pad", {dy, stack({before, after}, 1)})};
  });
  rules.add("StridedSlice", [](const Node& node, Value dy) {
    const Value sizes = cast_to(sizes_of(node.input(0)), node.input(1).dtype());
    return Gradients{apply_op("StridedSliceGrad",
                              {sizes, node.input(1), node.input(2), node.input(3), dy},
                              slice_masks_of(node))};
  });
  rules.add("StridedSliceGrad", [](const Node& node, Value g) {
    Gradients inputs(5);
    inputs[4] = apply_op("StridedSlice", {g, node.input(1), node.input(2), node.input(3)},
                         slice_masks_of(node));
    return inputs;
  });
  rules.add("TensorStridedSliceUpdate", [](const Node& node, Value dy) {
    std::vector<Value> inputs = {dy, node.input(1), node.input(2), node.input(3)};
    const Value dvalue = apply_op("StridedSlice", inputs, slice_masks_of(node));
    inputs.push_back(zeros_like(dvalue));
    return Gradients{apply_op(node.op(), inputs, slice_masks_of(node)),
                     {},
                     {},
                     {},
                     sum_to_shape_of(node.input(4), dvalue, {dvalue.shape()})};
  });
  rules.add("Pad", pad_gradient);
  rules.add("PadV2", pad_gradient);
}

Value inverse_order(Value order) {
  const auto known = known_integers(order);
  if (!known) return apply_op("InvertPermutation", {order});
  std::vector<int> inverse(known->size());
  for (int i = 0; i < std::ssize(inverse); ++i) inverse.at((*known)[i]) = i;
  return integers(order, inverse);
}

void add_reordering_rules(GradientRules& rules) {
  rules.add("Transpose", [](const Node& node, Value dy) {
    return Gradients{apply_op("Transpose", {dy, inverse_order(axes_in(dy, node.input(1)))})};
  });
  rules.add("ConjugateTranspose", [](const Node& node, Value dy) {
    return Gradients{apply_op(node.op(), {dy, inverse_order(axes_in(dy, node.input(1)))})};
  });
  rules.add("Roll", [](const Node& node, Value dy) {
    return Gradients{apply_op("Roll", {dy, -node.input(1), node.input(2)})};
  });
  for (const char* op : {"Reverse", "ReverseV2", "ReverseSequence"}) {
    rules.add(op, [op](const Node& node, Value dy) {
      return Gradients{apply_op(op, {dy, node.input(1)}, attrs_of(node, {"seq_dim", "batch_dim"}))};
    });
  }
}

/// Each of these pairs takes the same further inputs and attrs, and one is the other's adjoint.
void add_adjoint_pairs(GradientRules& rules) {
  const auto add = [&](const char* op, const char* adjoint) {
    rules.add(op, [adjoint](const Node& node, Value dy) {
      Values inputs = inputs_of(node);
      inputs[0] = dy;
      return Gradients{
          apply_op(adjoint, inputs, attrs_of(node, {"block_size", "data_format", "mode"}))};
    });
  };
  for (const auto& [first, second] :
       {std::pair{"SpaceToDepth", "DepthToSpace"}, std::pair{"SpaceToBatch", "BatchToSpace"},
        std::pair{"SpaceToBatchND", "BatchToSpaceND"}, std::pair{"Diag", "DiagPart"},
        std::pair{"MirrorPad", "MirrorPadGrad"}}) {
    add(first, second);
    add(second, first);
  }
  add("MatrixBandPart", "MatrixBandPart");
  add("MatrixDiag", "MatrixDiagPart");
}

/// Each axis of dy is split in two, the copy and the place in it, and the copies are added up.
Gradients tile_gradient(const Node& node, Value dy) {
  const Value x = node.input(0);
  const Value pairs = stack({cast_to(node.input(1), DType::int32), sizes_of(x)}, 1);
  const Value split_up = reshape(dy, reshape(pairs, std::vector{-1}));
  return {reshape_like(apply_op("Sum", {split_up, 2 * range(0, rank_of(x))}), x)};
}

void add_repeating_rules(GradientRules& rules) {
  rules.add("Tile", tile_gradient);
  rules.add("BroadcastTo", [](const Node& node, Value dy) {
    return Gradients{sum_to_shape_of(node.input(0), dy, {node.output().shape()})};
  });
  rules.add("Fill", [](const Node& node, Value dy) {
    return Gradients{{}, reshape_like(sum(dy), node.input(1))};
  });
  rules.add("OneHot", [](const Node& node, Value dy) {
    Graph& graph = node.graph();
    const Value is_on = apply_op(
        "OneHot", {node.input(0), node.input(1), graph.constant(true), graph.constant(false)},
        attrs_of(node, {"axis"}));
    return Gradients{{}, {}, sum(where(is_on, dy, 0)), sum(where(is_on, 0, dy))};
  });
  rules.add("LinSpace", [](const Node& /*node*/, Value dy) {
    const Value dstop = sum(dy * cast(positions_in(dy), dy.dtype())) /
                        cast(maximum(element_count(dy) - 1, 1), dy.dtype());
    return Gradients{sum(dy) - dstop, dstop};
  });
  rules.add("Range", [](const Node& /*node*/, Value dy) {
    return Gradients{sum(dy), {}, sum(dy * cast(positions_in(dy), dy.dtype()))};
  });
}

}  // namespace

void add_rearrangement_rules(GradientRules& rules) {
  add_reshaping_rules(rules);
  add_joining_rules(rules);
  add_cutting_rules(rules);
  add_reordering_rules(rules);
  add_adjoint_pairs(rules);
  add_repeating_rules(rules);
  for (const char* op :
       {"MatrixDiagV2", "MatrixDiagV3", "MatrixDiagPart", "MatrixDiagPartV2", "MatrixDiagPartV3",
        "MatrixSetDiag", "MatrixSetDiagV2", "MatrixSetDiagV3", "ExtractImagePatches",
        "DynamicPartition", "InplaceUpdate", "StatelessShuffle"}) {
    rules.add(op, gradient_by_origins);
  }
}

}  // namespace sluice::rules

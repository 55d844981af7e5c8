/// Gathers and scatters, which are each other's gradients. An element that is read twice collects
/// both gradients, and one that is overwritten gets none.

#include "gradients/rules/families.h"
#include "gradients/rules/support.h"

namespace sluice::rules {
namespace {

/// The number of elements that the axes in [first, last) span.
Value span_of(Value sizes, const Operand& first, Value last) {
  return product_of(gather(sizes, range(first, last)));
}

/// The gradient of a tensor of those sizes, from which slices were gathered along an axis, with the
/// first `batch_axes` axes matched one to one with those of the indices. The tensor is seen as
/// [batch, outer, length, inner], and the indices as [batch, count].
Value scattered_along(Value dy, Value sizes, Value indices, Value axis, Value batch_axes) {
  const Value batch = span_of(sizes, 0, batch_axes);
  const Value outer = span_of(sizes, batch_axes, axis);
  const Value length = gather(sizes, axis);
  const Value inner = span_of(sizes, axis + 1, apply_op("Size", {sizes}));
  const Value count = span_of(sizes_of(indices), batch_axes, rank_of(indices));
  const Value one = dy.graph().constant(1);
  const Value starts = reshape(range(0, batch * outer) * length, stack({batch, outer, one}));
  const Value rows = starts + reshape(cast_to(indices, DType::int32), stack({batch, one, count}));
  const Value slices = reshape(dy, stack({batch, outer, count, inner}));
  return reshape(apply_op("UnsortedSegmentSum", {slices, rows, batch * outer * length}), sizes);
}

Value scattered_rows(Value dy, Value indices, Value row_count) {
  return apply_op("UnsortedSegmentSum", {dy, indices, row_count});
}

/// The attr batch_dims, which counts from the end of the indices' axes if it is negative.
Value batch_axes_of(const Node& node) {
  const auto given = static_cast<int>(node.attr<std::int64_t>("batch_dims"));
  return given < 0 ? rank_of(node.input(1)) + given : node.graph().constant(given);
}

Gradients gather_gradient(const Node& node, Value dy) {
  const Value x = node.input(0);
  const Value indices = node.input(1);
  if (node.op() == "Gather" || known_integer(node.input(2)) == 0) {
    return {scattered_rows(dy, indices, size_along(x, 0))};
  }
  const Value axis = gather(axes_in(x, node.input(2)), 0);
  return {scattered_along(dy, sizes_of(x), indices, axis, batch_axes_of(node))};
}

Gradients resource_gather_gradient(const Node& node, Value dy) {
  const Value sizes = apply_op("VariableShape", {node.input(0)});
  if (node.attr<std::int64_t>("batch_dims") == 0) {
    return {scattered_rows(dy, node.input(1), gather(sizes, 0))};
  }
  const Value axis = batch_axes_of(node);
  return {scattered_along(dy, sizes, node.input(1), axis, axis)};
}

Attrs policy_of(const Node& node) { return attrs_of(node, {"bad_indices_policy"}); }

Gradients gather_nd_gradient(const Node& node, Value dy) {
  Value indices = node.input(1);
  if (indices.shape().rank() < 2) {  // TensorFlow's ScatterNd takes no lone tuple.
    indices = expand_dims(indices, 0);
    dy = expand_dims(dy, 0);
  }
  const Value sizes = cast_to(node.op() == "GatherNd" ? sizes_of(node.input(0))
                                                      : apply_op("VariableShape", {node.input(0)}),
                              indices.dtype());
  return {apply_op("ScatterNd", {indices, dy, sizes}, policy_of(node))};
}

/// Writing the updates' positions in the same way shows which of them were kept.
Gradients scatter_update_gradient(const Node& node, Value dy) {
  const auto written = [&](Value target, Value updates) {
    return apply_op("TensorScatterUpdate", {target, node.input(1), updates}, policy_of(node));
  };
  const auto read = [&](Value from) {
    return apply_op("GatherNd", {from, node.input(1)}, policy_of(node));
  };
  const Value reached = read(dy);
  const Value positions = positions_in(reached);
  const Value kept = written(apply_op("Fill", {sizes_of(dy), dy.graph().constant(-1)}), positions);
  return {written(dy, zeros_like(reached)), {}, where(equal(read(kept), positions), reached, 0)};
}

/// Likewise.
Gradients stitch_gradient(const Node& node, Value dy) {
  const std::size_t count = node.inputs().size() / 2;
  std::vector<Value> numbered = inputs_of(node);
  Value first = node.graph().constant(0);
  for (std::size_t i = count; i < 2 * count; ++i) {
    numbered[i] = first + positions_in(node.inputs()[i]);
    first = first + element_count(node.inputs()[i]);
  }
  const Value kept = apply_op("DynamicStitch", numbered);
  Gradients inputs(count);
  for (std::size_t i = 0; i < count; ++i) {
    const Value is_kept = equal(gather(kept, numbered[i]), numbered[count + i]);
    inputs.push_back(where(is_kept, gather(dy, numbered[i]), 0));
  }
  return inputs;
}

/// The tensor and the updates that tie for the extreme share its gradient.
Gradients scatter_extreme_gradient(const Node& node, Value dy) {
  const auto read = [&](Value from) {
    return apply_op("GatherNd", {from, node.input(1)}, policy_of(node));
  };
  const Value of_tensor = cast(equal(node.input(0), node.output()), dy.dtype());
  const Value of_updates = cast(equal(node.input(2), read(node.output())), dy.dtype());
  const Value share =
      dy / apply_op("TensorScatterAdd", {of_tensor, node.input(1), of_updates}, policy_of(node));
  return {of_tensor * share, {}, of_updates * read(share)};
}

void add_scatter_rules(GradientRules& rules) {
  const auto read = [](const Node& node, Value dy, int indices) {
    return apply_op("GatherNd", {dy, node.input(indices)}, policy_of(node));
  };
  rules.add("ScatterNd", [=](const Node& node, Value dy) {
    return Gradients{{}, read(node, dy, 0)};
  });
  for (const char* op : {"TensorScatterAdd", "ScatterNdNonAliasingAdd"}) {
    rules.add(op, [=](const Node& node, Value dy) { return Gradients{dy, {}, read(node, dy, 1)}; });
  }
  rules.add("TensorScatterSub", [=](const Node& node, Value dy) {
    return Gradients{dy, {}, -read(node, dy, 1)};
  });
  rules.add("SparseTensorDenseAdd", [=](const Node& node, Value dy) {
    return Gradients{{}, read(node, dy, 0), {}, dy};
  });
  rules.add("TensorScatterUpdate", scatter_update_gradient);
  rules.add("TensorScatterMax", scatter_extreme_gradient);
  rules.add("TensorScatterMin", scatter_extreme_gradient);
  rules.add("InplaceAdd", [](const Node& node, Value dy) {
    return Gradients{dy, {}, gather(dy, node.input(1))};
  });
  rules.add("InplaceSub", [](const Node& node, Value dy) {
    return Gradients{dy, {}, -gather(dy, node.input(1))};
  });
  rules.add("DynamicStitch", stitch_gradient);
  rules.add("ParallelDynamicStitch", stitch_gradient);
}

/// These choose elements by their values, and say in output 1 which they chose.
void add_search_rules(GradientRules& rules) {
  for (const char* op : {"TopK", "TopKV2"}) {
    rules.add(op, [](const Node& node, Value dy) {
      const Value x = node.input(0);
      const Value last = rank_of(x) - 1;
      return Gradients{scattered_along(dy, sizes_of(x), node.output(1), last, last)};
    });
  }
  rules.add("ListDiff", [](const Node& node, Value dy) {
    return Gradients{scattered_rows(dy, node.output(1), size_along(node.input(0), 0))};
  });
  rules.add("Unique", [](const Node& node, Value dy) {
    const Value groups = node.output(1);
    const Value ones = cast(ones_like(groups), dy.dtype());
    return Gradients{gather(dy / scattered_rows(ones, groups, size_along(dy, 0)), groups)};
  });
}

}  // namespace

void add_gather_rules(GradientRules& rules) {
  rules.add("Gather", gather_gradient);
  rules.add("GatherV2", gather_gradient);
  rules.add("ResourceGather", resource_gather_gradient);
  rules.add("GatherNd", gather_nd_gradient);
  rules.add("ResourceGatherNd", gather_nd_gradient);
  add_scatter_rules(rules);
  add_search_rules(rules);
}

}  // namespace sluice::rules

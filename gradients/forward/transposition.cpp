#include "gradients/forward/transposition.h"

#include <sluice/ops.h>

#include "core/graph/traversal.h"
#include "core/support/errors.h"
#include "gradients/rules/algebra.h"
#include "gradients/rules/support.h"
#include "gradients/sweep/preparation.h"
#include "gradients/sweep/sweep.h"
#include "gradients/tape/rule_tracer.h"

namespace sluice {
namespace {

/// Any value of the right shape will do for dy if the rule is linear, and y is at hand. A handle
/// comes out of an op only as a copy of the input in the same position.
Value model_gradient(Value y, bool is_custom, const Gradients& tangents) {
  if (y.dtype() == DType::resource) return tangents.at(y.port());
  return is_custom ? zero_gradient(y) : y;
}

/// RaggedTensorToVariant is linear in its values. Its rule forgets the inner splits, and so has no
/// transpose.
Value encoded_like(const Node& node, Value tangent) {
  Values inputs(node.inputs().begin(), node.inputs().end());
  inputs.back() = tangent;
  return apply_op(node.op(), inputs, node.attrs());
}

/// Tells whether the results need more of some values than their shapes.
bool reads_elements_of(const Values& values, Gradients results) {
  std::erase(results, Value());
  if (results.empty()) return false;
  const std::vector<bool> is_read = mark_ancestors(
      results[0].graph(), sources_of(results),
      [](Value value) { return is_measurement(value.node()) || value.node().op() == "ZerosLike"; });
  return std::ranges::any_of(values, [&](Value value) { return is_read[value.node().id()]; });
}

/// The gradients of the sources, which are Identities, within the graph of a rule.
Gradients sweep_rule(Graph& graph, const SweepRequest& request, Differentiation& transposing) {
  prepare_for_sweep(graph, request.targets);
  Structure structure(graph, mark_ancestors(graph, sources_of(request.targets)));
  TopTape tape(graph, structure, "transposed");
  Gradients results = sweep(transposing, tape, request);
  // Now that nothing has to tell a source from its input, shapes can be found from the latter.
  const Uses uses(graph);
  for (const Value source : request.sources) {
    for (const auto [user, input] : uses.of(source.node())) {
      if (input != Use::control) data_of(graph).set_input(*user, input, source.node().input(0));
    }
  }
  return results;
}

/// A tangent of zero stays zero where a slope is infinite. A loop variable that starts from a
/// constant has such a tangent, and reverse mode never forms that product.
void absorb_zero_tangents(GradientRules& rules) {
  const auto times = [](Value slope, Value tangent) {
    return apply_op("MulNoNan", {rules::conjugate(slope), tangent});
  };
  rules.add("Mul", [=](const Node& node, Value tangent) {
    return rules::sum_to_inputs(node,
                                {times(node.input(1), tangent), times(node.input(0), tangent)});
  });
  rules.add("RealDiv", [=](const Node& node, Value tangent) {
    const Value share = times(1 / node.input(1), tangent);
    return rules::sum_to_inputs(node, {share, times(-node.output(), share)});
  });
}

}  // namespace

GradientRules transposing_rules(const GradientRules& given, const OpRegistry& ops) {
  GradientRules rules = standard_gradient_rules();
  for (const std::string& op : ops.names()) {
    const GradientRule* own = given.find(op);
    if (own != nullptr && rules.find(op) == nullptr) rules.add(op, *own);
  }
  for (const char* op : {"StopGradient", "PreventGradient"}) rules.add(op, *rules.find("Identity"));
  absorb_zero_tangents(rules);
  return rules;
}

Gradients apply_transposed(const GradientRule& rule, const TangentOp& op, ForwardMode mode) {
  const bool is_custom = mode.context.rules.is_custom(op.node);
  RuleTracer tracer(op.tape, op.guard, op.name);
  const Node& node = tracer.forward(op.node);
  Gradients tangents = op.tangents;
  for (std::size_t i = 0; i < tangents.size(); ++i) {
    if (Value& tangent = tangents[i])
      tangent = tracer.backward(tangent, type_of_gradient(node.inputs()[i], tangent));
  }
  if (!is_custom && node.op() == "RaggedTensorToVariant")
    return {tracer.commit(encoded_like(node, tangents.back()))};
  // The tangent of a value that is kept for a gradient is kept too, and has the same annotation.
  if (!is_custom && node.op() == "TensorListPushBack" && tangents[0] && tangents[1])
    return {tracer.commit(apply_op(node.op(), tangents, op.node.attrs()))};
  SweepRequest request{{}, {}, {}, {}, Unconnected::absent};
  Gradients dy(node.output_count());
  for (const Value y : node.outputs()) {
    const Value model = op.wanted[y.port()] ? model_gradient(y, is_custom, tangents) : Value();
    if (model) dy[y.port()] = request.sources.emplace_back(identity(model));
  }
  if (request.sources.empty()) return Gradients(dy.size());
  request.layouts.resize(request.sources.size(), GradientLayout::dense);

  const Gradients dx = checked_gradients(rule, node, dy, mask_of_present(tangents));
  for (std::size_t i = 0; i < dx.size(); ++i) {
    if (!dx[i]) continue;
    request.targets.push_back(dx[i]);
    request.seeds.push_back(tangents[i]);
  }
  try {
    dy = spread_over(mask_of_present(dy), sweep_rule(node.graph(), request, mode.transposing));
  } catch (const Error& failure) {
    throw error("forward mode cannot transpose its rule, which uses {}: {}", failure.op(),
                failure.problem())
        .with_fix("use reverse mode");
  }
  const Values models = map_to_vector(request.sources, [](Value x) { return x.node().input(0); });
  if (is_custom && reads_elements_of(models, dy))
    mode.context.nonlinear_rules.push_back(op.node.name());
  return tracer.commit(std::move(dy));
}

void warn_of_nonlinear_rules(const std::vector<std::string>& nodes) {
  if (nodes.empty()) return;
  warn(fmt::format(
      "the custom gradient of '{}' may not be linear, as one that clips is not. Forward mode takes "
      "it as it is for a tiny gradient, and so may differ from reverse mode.",
      nodes[0]));
}

}  // namespace sluice

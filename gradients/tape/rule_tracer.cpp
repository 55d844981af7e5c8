#include "gradients/tape/rule_tracer.h"

#include <algorithm>
#include <unordered_set>

#include "control_flow/build/functional_ops.h"
#include "core/edit/copier.h"
#include "core/graph/traversal.h"
#include "gradients/rules/algebra.h"

namespace sluice {

RuleTracer::RuleTracer(Tape& tape, Guard guard, std::string name)
    : tape_(tape),
      guard_(guard),
      name_(std::move(name)),
      draft_("rule", tape.backward().graph()),
      scope_(data_of(draft_.body)),
      active_(scope_) {}

Value RuleTracer::forward(Value value) {
  // A rule may look at a constant axis or size. Floats are hidden from it, as they may be fed.
  const Tensor* known =
      is_floating(value.dtype()) || is_complex(value.dtype()) ? nullptr : constant_value(value);
  const Value stand_in = known != nullptr ? draft_.body.constant(*known, "forward")
                                          : draft_.add_arg(value.type(), "forward");
  forward_[stand_in] = value;
  return stand_in;
}

const Node& RuleTracer::forward(const Node& node) {
  Values inputs = map_to_vector(node.inputs(), [&](Value input) { return forward(input); });
  const Node& twin = data_of(draft_.body).append_copy(node, node.name(), std::move(inputs), {});
  for (const Value output : node.outputs()) forward_[twin.output(output.port())] = output;
  return twin;
}

Value RuleTracer::backward(Value value, const ValueType& type) {
  const Value stand_in = draft_.add_arg(type, "gradient");
  real_[stand_in] = value;
  return stand_in;
}

Gradients RuleTracer::commit(Gradients results) {
  std::vector<const Node*> needed = needed_nodes(results);
  if (std::ranges::any_of(needed,
                          [](const Node* node) { return is_v1_primitive(role_of(*node)); })) {
    results = wrap_in_call(std::move(results), needed);
    needed = needed_nodes(results);
  }
  if (read_measured_items_forwards(needed)) needed = needed_nodes(results);
  // Whole values are recalled first, since the shape of one of those need not be saved as well.
  for (const Node* node : needed) {
    if (measures_forward_value(*node)) continue;
    for (const Value input : node->inputs()) {
      if (forward_.contains(input)) real(input);
    }
  }
  for (const Node* node : needed) transfer(*node);
  for (Value& result : results) {
    if (result) result = tape_.backward().tied(real(result), guard_);
  }
  return results;
}

std::vector<const Node*> RuleTracer::needed_nodes(const Gradients& results) const {
  std::vector<const Node*> roots;
  for (const Value result : results) {
    if (!result || is_stand_in(result)) continue;
    if (!scope_.owns(result.node())) throw escaped_value();
    roots.push_back(&result.node());
  }
  const std::vector<bool> marked =
      mark_ancestors(draft_.body, roots, [&](Value value) { return is_stand_in(value); });
  return filter_to_vector(draft_.body.nodes(), [&](const Node* node) {
    return marked[node->id()] && !is_stand_in({*node, 0});
  });
}

/// A rule's own Switches and frames cannot be tied to a guard one by one, but a call can.
Gradients RuleTracer::wrap_in_call(Gradients results, const std::vector<const Node*>& needed) {
  Values args;
  std::unordered_set<Value> seen;
  const auto take = [&](Value value) {
    if (is_stand_in(value) && seen.insert(value).second) args.push_back(value);
  };
  for (const Node* node : needed) std::ranges::for_each(node->inputs(), take);
  Values outputs;
  for (const Value result : results) {
    if (!result) continue;
    take(result);
    outputs.push_back(result);
  }
  Function function = extract_function(draft_.body, args, outputs, {}, draft_.body);
  function.name = function_name_for(name_, "rule");
  const Node& call = draft_.body.add(functional_spec(Role::call, {&function}, std::move(args)));
  int port = 0;
  for (Value& result : results) {
    if (result) result = call.output(port++);
  }
  return results;
}

/// The shape of an element of a forward list is found forwards too, so that no list is saved for
/// it.
bool RuleTracer::read_measured_items_forwards(const std::vector<const Node*>& needed) {
  bool has_read = false;
  for (const Node* node : needed) {
    if (!is_measurement(*node) || is_stand_in(node->input(0))) continue;
    const Value item = node->input(0);
    if (item.node().op() != "TensorListGetItem") continue;
    const std::vector<const Node*> steps = needed_nodes({item});
    const bool needs_gradient = std::ranges::any_of(steps, [&](const Node* step) {
      return std::ranges::any_of(step->inputs(),
                                 [&](Value input) { return real_.contains(input); });
    });
    if (needs_gradient) continue;
    std::unordered_map<Value, Value> copies = forward_;
    for (const Node* step : steps) {
      const Values inputs = map_to_vector(step->inputs(), [&](Value x) { return copies.at(x); });
      const Node& twin = tape_.forward().copy(*step, name_ + "/" + step->name(), inputs, guard_);
      for (const Value output : step->outputs()) copies[output] = twin.output(output.port());
    }
    forward_[item] = copies.at(item);
    has_read = true;
  }
  return has_read;
}

bool RuleTracer::measures_forward_value(const Node& node) const {
  return is_measurement(node) && forward_.contains(node.input(0));
}

Value RuleTracer::real(Value value) {
  Value& result = real_[value];
  if (!result) result = tape_.recall(forward_.at(value));
  return result;
}

void RuleTracer::transfer(const Node& node) {
  if (measures_forward_value(node)) {
    real_[node.output()] = tape_.measure(node, forward_.at(node.input(0)));
    return;
  }
  const Values inputs = map_to_vector(node.inputs(), [&](Value input) { return real(input); });
  const Node& twin = tape_.backward().copy(node, name_ + "/" + node.name(), inputs, guard_);
  for (const Node* control : node.control_inputs()) {
    const auto found = transferred_.find(control);
    if (found != transferred_.end()) data_of(twin.graph()).add_control_input(twin, *found->second);
  }
  transferred_[&node] = &twin;
  for (const Value output : node.outputs()) real_[output] = twin.output(output.port());
}

ValueType type_of_gradient(Value value, Value gradient) {
  if (layout_of(gradient, value) == GradientLayout::rows) return {DType::variant, Shape{}};
  ValueType type = gradient_type(value.type());
  type.dtype = gradient.dtype();
  return type;
}

Value sum_of(Tape& tape, Value value, GradientLayout layout, const Values& terms, Guard guard,
             const std::string& name) {
  if (terms.size() == 1 && layout_of(terms[0], value) == layout) return terms[0];
  RuleTracer tracer(tape, guard, name);
  Values stand_ins;
  for (const Value term : terms) stand_ins.push_back(tracer.backward(term, term.type()));
  return tracer.commit(total_gradient(tracer.forward(value), layout, stand_ins));
}

}  // namespace sluice

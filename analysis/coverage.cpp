#include "analysis/coverage.h"

#include <algorithm>

#include "core/graph/graph_data.h"
#include "core/support/errors.h"

namespace sluice {
namespace {

std::string loop_of(const Node& loop_cond) {
  // Whatever is in a frame comes from its Enters, or from the Exits of the frames inside it.
  int depth = 0;
  for (const Node* node = &loop_cond; !node->inputs().empty() || !node->control_inputs().empty();) {
    if (role_of(*node) == Role::enter && depth-- == 0) return node->attr<std::string>("frame_name");
    if (role_of(*node) == Role::exit) ++depth;
    if (node->inputs().empty()) {
      node = node->control_inputs().front();
      continue;
    }
    const auto inputs = node->inputs();
    const auto forward = std::ranges::find_if(
        inputs, [&](Value input) { return !is_back_edge(input.node(), *node); });
    if (forward == inputs.end()) break;
    node = &forward->node();
  }
  return loop_cond.name();
}

}  // namespace

std::string Coverage::side_of(const Node& switch_node, int port) const {
  const Value predicate = look_through(switch_node.input(1), [](const Node& node) {
    return is_identity_or_switch(node) || is_constant_enter(node) || node.op() == "ToBool";
  });
  if (predicate.name().starts_with(ignored_)) return {};
  if (role_of(predicate) == Role::loop_cond)
    return port == 1 ? fmt::format("the body of the loop '{}'", loop_of(predicate.node())) : "";
  if (predicate.dtype() == DType::int32 && switch_node.op() == "_SwitchN")
    return fmt::format("case {} of '{}'", port, predicate.name());
  return fmt::format("the {} side of '{}'", port == 1, predicate.name());
}

void Coverage::run_began(const Graph& graph, std::span<const Value> /*fetches*/) {
  entries_.clear();
  for (const Node* node : graph.nodes()) {
    for (int port = 0; role_of(*node) == Role::switch_ && port < node->output_count(); ++port) {
      const std::string side = side_of(*node, port);
      entries_[node].push_back(side.empty() ? nullptr : &is_entered_[side]);
    }
  }
}

void Coverage::node_fired(const Firing& firing) {
  const auto entries = entries_.find(&firing.node);
  if (entries == entries_.end() || firing.is_dead) return;
  for (std::size_t port = 0; port < firing.outputs.size(); ++port) {
    if (bool* entry = entries->second[port]) *entry = *entry || firing.outputs[port].has_value();
  }
}

std::vector<std::string> Coverage::never_entered() const {
  std::vector<std::string> sides;
  for (const auto& [side, is_entered] : is_entered_) {
    if (!is_entered) sides.push_back(side);
  }
  return sides;
}

}  // namespace sluice

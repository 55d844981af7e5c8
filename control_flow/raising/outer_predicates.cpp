/// Simplifies predicates that are computed outside a loop and tested inside it. A Structure would
/// treat each Enter of one as an unrelated predicate, and so could not pair its Switches.

#include <map>
#include <unordered_map>

#include "control_flow/raising/raising.h"
#include "control_flow/rewrites/folding.h"
#include "core/graph/specs.h"
#include "core/graph/traversal.h"

namespace sluice {
namespace {

/// The value, in this frame or one around it, that a Switch's predicate is a copy of.
Value origin_of_predicate(const Node& switch_node) {
  return look_through(switch_node.input(1), [](const Node& node) {
    return copies_predicate(node) || (is_constant_enter(node) && !node.input(0).type().is_ref);
  });
}

class OuterPredicates {
 public:
  explicit OuterPredicates(Graph& graph) : graph_(graph) {}

  void run() {
    for (const Node* node : topological_order(graph_)) {
      if (role_of(*node) == Role::switch_) share_enter(*node);
    }
    if (indices_.empty()) return;
    firing_.resize(graph_.nodes().size());
    for (const Node* node : topological_order(graph_)) firing_[node->id()] = firing_guard(*node);
    if (decided_.empty()) return;
    fold_branches(graph_, [&](const Node& node) {
      const auto side = decided_.find(&node);
      return side != decided_.end() ? std::optional(side->second) : std::nullopt;
    });
  }

 private:
  /// Has all the Switches of a frame take an outer predicate from the same Enter.
  void share_enter(const Node& node) {
    const Value entered = original_predicate(node.input(1));
    const Value origin = origin_of_predicate(node);
    if (entered == origin) return;
    const int index = indices_.try_emplace(origin, std::ssize(indices_)).first->second;
    const auto key = std::pair(entered.node().attr<std::string>("frame_name"), index);
    const Value shared = enters_.try_emplace(key, entered).first->second;
    if (shared == entered) return;
    GraphData& data = data_of(graph_);
    data.add_control_input(node, data.append(pivot_spec(node.input(1), node.name() + "/tested")));
    data.set_input(node, 1, shared);
  }

  /// What must hold of the outer predicates, in whichever frames they are, for a token to be live.
  Guard guard_of(Value value) {
    const Guard guard = firing_[value.node().id()];
    const auto tested = tested_.find(&value.node());
    return tested != tested_.end() ? guards_.with(guard, {tested->second, value.port()}) : guard;
  }

  Guard firing_guard(const Node& node) {
    if (role_of(node) == Role::control_trigger) return Guard::always;
    if (role_of(node) == Role::merge) {
      Guard guard = Guard::never;
      for (const Value input : node.inputs()) {
        if (!is_back_edge(input.node(), node)) guard = guards_.common(guard, guard_of(input));
      }
      return guard;
    }
    Guard guard = Guard::always;
    for (const Value input : node.inputs()) guard = guards_.both(guard, guard_of(input));
    for (const Node* control : node.control_inputs()) {
      guard = guards_.both(guard, firing_[control->id()]);
    }
    if (role_of(node) == Role::switch_) note_switch(node, guard);
    return guard;
  }

  void note_switch(const Node& node, Guard guard) {
    const auto known = indices_.find(origin_of_predicate(node));
    if (known == indices_.end()) return;
    const int index = known->second;
    // A port means something else to a _SwitchN that has more of them.
    if (sides_.try_emplace(index, node.output_count()).first->second != node.output_count()) return;
    tested_.emplace(&node, index);
    if (const std::optional<int> side = guards_.side_of(guard, index)) decided_[&node] = *side;
  }

  Graph& graph_;
  /// A number for each outer predicate; its Enter for each frame; and how many sides it has.
  std::unordered_map<Value, int> indices_;
  std::map<std::pair<std::string, int>, Value> enters_;
  std::map<int, int> sides_;
  Guards guards_;
  std::vector<Guard> firing_;  // By node id.
  /// For each Switch on one, its number; and the port that it is sure to take, if any.
  std::unordered_map<const Node*, int> tested_, decided_;
};

}  // namespace

void rewrite_outer_predicates(Graph& graph) { OuterPredicates(graph).run(); }

}  // namespace sluice

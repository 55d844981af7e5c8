#include "control_flow/rewrites/folding.h"

#include <algorithm>
#include <unordered_map>

#include "core/graph/graph_data.h"
#include "core/graph/specs.h"
#include "core/graph/traversal.h"

namespace sluice {
namespace {

class Folding {
 public:
  Folding(Graph& graph, const SwitchDecision& decide)
      : data_(data_of(graph)), decide_(decide), uses_(graph) {}

  std::unordered_set<const Node*> run() && {
    for (const Node* node : topological_order(data_.graph())) {
      if (cannot_run(*node)) {
        dead_.insert(node);
        continue;
      }
      rewire(*node);
      if (role_of(*node) == Role::switch_) fold_switch(*node);
      if (role_of(*node) == Role::merge && !is_header_merge(*node)) fold_merge(*node);
      note_if_constant(*node);
    }
    return std::move(dead_);
  }

 private:
  struct Folded {
    int port;
    const Node* copy;
  };

  bool is_dead(Value value) const {
    const auto folded = folded_.find(&value.node());
    return folded != folded_.end() ? folded->second.port != value.port()
                                   : dead_.contains(&value.node());
  }

  bool cannot_run(const Node& node) const {
    if (role_of(node) == Role::control_trigger) return false;
    const std::span<const Value> inputs = node.inputs();
    if (role_of(node) == Role::merge) {
      return std::ranges::all_of(
          inputs, [&](Value input) { return is_back_edge(input.node(), node) || is_dead(input); });
    }
    return std::ranges::any_of(inputs, [&](Value input) { return is_dead(input); }) ||
           std::ranges::any_of(node.control_inputs(),
                               [&](const Node* control) { return dead_.contains(control); });
  }

  void rewire(const Node& node) {
    for (int i = 0; i < std::ssize(node.inputs()); ++i) {
      const auto folded = folded_.find(&node.input(i).node());
      if (folded == folded_.end() || is_dead(node.input(i))) continue;
      const Node& copy = *folded->second.copy;
      const bool is_bare = copy.control_inputs().empty() &&
                           copy.input(0).type().is_ref == copy.output().type().is_ref;
      data_.set_input(node, i, is_bare ? copy.input(0) : copy.output());
    }
    std::vector<const Node*> controls;
    for (const Node* control : node.control_inputs()) {
      if (const auto folded = folded_.find(control); folded != folded_.end()) {
        control = folded->second.copy;
      }
      if (!dead_.contains(control) && !constants_.contains(control)) controls.push_back(control);
    }
    // A trigger has nothing else to keep it in its frame.
    if (controls.empty() && role_of(node) == Role::control_trigger) return;
    data_.set_control_inputs(node, std::move(controls));
  }

  const Node& add(NodeSpec spec) {
    const Node& node = data_.append(std::move(spec));
    note_if_constant(node);
    return node;
  }

  void fold_switch(const Node& node) {
    const std::optional<int> port = decide_(node);
    if (!port) return;
    NodeSpec copy{node.output().type().is_ref ? "RefIdentity" : "Identity",
                  {node.input(0)},
                  {},
                  node.name() + "/taken",
                  controls_of(node)};
    // The predicate's value is known, but it may still be dead.
    if (!constants_.contains(&node.input(1).node())) {
      copy.after.emplace_back(add(pivot_spec(node.input(1), node.name() + "/decided")));
    }
    folded_.emplace(&node, Folded{*port, &add(std::move(copy))});
  }

  void fold_merge(const Node& merge) {
    auto live = filter_to_vector(merge.inputs(), [&](Value input) { return !is_dead(input); });
    if (live.size() == merge.inputs().size()) return;
    const std::span<const Use> uses = uses_.of(merge);
    const bool gives_index =
        std::ranges::any_of(uses, [&](Use use) { return use.value() == merge.output(1); });
    if (live.size() == 1) return replace_merge(merge, live[0], gives_index);
    // Leaving inputs out would change the index.
    if (!gives_index) data_.redefine(merge, std::move(live), {});
  }

  void replace_merge(const Node& merge, Value input, bool gives_index) {
    if (!merge.control_inputs().empty()) {
      // A Merge does not mind if its control inputs are dead.
      const Node& trigger =
          add({"ControlTrigger", {}, {}, merge.name() + "/ready", controls_of(merge)});
      data_.set_control_inputs(merge, {&trigger});
    }
    ValueType type = input.type();
    type.is_ref = merge.output().type().is_ref && !gives_index;
    if (gives_index) {
      const std::span<const Value> inputs = merge.inputs();
      const auto position = std::ranges::find(inputs, input) - inputs.begin();
      const Node& index =
          add(constant_spec(static_cast<int>(position), merge.name() + "/index", {input}));
      data_.replace(merge, "IdentityN", {input, index.output()}, {});
    } else {
      data_.replace(merge, type.is_ref ? "RefIdentity" : "Identity", {input}, {});
    }
    data_.set_type(merge.output(), std::move(type));
  }

  void note_if_constant(const Node& node) {
    const Role role = role_of(node);
    bool is_constant = role == Role::constant || role == Role::identity || role == Role::no_op ||
                       (role == Role::ordinary && !op_of(node).def().stateful);
    for_each_source(node, [&](const Node& source) { is_constant &= constants_.contains(&source); });
    if (is_constant) constants_.insert(&node);
  }

  GraphData& data_;
  const SwitchDecision& decide_;
  Uses uses_;
  std::unordered_map<const Node*, Folded> folded_;
  std::unordered_set<const Node*> dead_;
  /// The nodes that are computed from constants alone, so that waiting for one means nothing.
  std::unordered_set<const Node*> constants_;
};

}  // namespace

std::unordered_set<const Node*> fold_branches(Graph& graph, const SwitchDecision& decide) {
  return Folding(graph, decide).run();
}

}  // namespace sluice

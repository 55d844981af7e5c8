#include "viewer/forms/call_tree.h"

#include "control_flow/analysis/call_graph.h"

namespace sluice {

CallTree::CallTree(const Graph& graph) : nodes_(graph.nodes().begin(), graph.nodes().end()) {
  const Library& library = data_of(graph).library();
  const CallGraph calls(graph, library);
  for (std::size_t next = 0; next < nodes_.size(); ++next) {
    const Node& node = *nodes_[next];
    std::vector<const Function*>& own = callees_[&node];
    if (!calls.can_inline(node)) continue;
    for (const FunctionName& name : callees_of(node)) {
      const Function& function = *own.emplace_back(&find_function(library, name.name));
      nodes_.insert(nodes_.end(), function.body.nodes().begin(), function.body.nodes().end());
      for (int i = 0; i < std::ssize(function.args); ++i)
        arguments_.emplace(function.args[i], Crossing{&node, i, true});
    }
  }
}

const std::vector<const Function*>& CallTree::callees(const Node& node) const {
  return callees_.at(&node);
}

CallTree::Crossing CallTree::crossing_of(Value value) const {
  if (!callees(value.node()).empty()) return {&value.node(), value.port()};
  return find_or(arguments_, value, {});
}

Value CallTree::original(Value value) const {
  for (;;) {
    const Node& node = value.node();
    const Crossing crossing = crossing_of(value);
    if (role_of(node) == Role::identity || role_of(node) == Role::loop_cond) {
      value = node.input(value.port());
    } else if (crossing.op != nullptr && role_of(*crossing.op) == Role::call) {
      value = crossing.is_argument ? crossing.passed() : callees(node)[0]->results[value.port()];
    } else {
      return value;
    }
  }
}

}  // namespace sluice

#include "formats/models/upkeep.h"

#include <algorithm>
#include <functional>
#include <map>

#include <sluice/model.h>

#include "core/graph/aliases.h"
#include "core/graph/function.h"
#include "core/graph/traversal.h"
#include "core/graph/variable_nodes.h"

namespace sluice {
namespace {

using NodeTest = std::function<bool(const Node&)>;

/// The functions that hold a node that passes a test, or call one that does.
std::set<std::string> functions_holding(const Library& library, const NodeTest& passes) {
  std::map<std::string, std::vector<std::string>> callers;
  std::vector<std::string> pending;
  for (const auto& [name, function] : library) {
    for (const Node* node : function->body.nodes()) {
      if (passes(*node)) pending.push_back(name);
      for (const FunctionName& callee : callees_of(*node)) callers[callee.name].push_back(name);
    }
  }
  std::set<std::string> found;
  while (!pending.empty()) {
    const auto [name, is_new] = found.insert(std::move(pending.back()));
    pending.pop_back();
    if (is_new) pending.insert(pending.end(), callers[*name].begin(), callers[*name].end());
  }
  return found;
}

/// Marks, by id, the nodes that cannot run without one that passes a test, even one in a function.
std::vector<bool> mark_dependents(const Graph& graph, const NodeTest& passes) {
  const std::set<std::string> functions = functions_holding(data_of(graph).library(), passes);
  std::vector<const Node*> pending;
  for (const Node* node : graph.nodes()) {
    if (passes(*node)) pending.push_back(node);
    for (const FunctionName& callee : callees_of(*node)) {
      if (functions.contains(callee.name)) pending.push_back(node);
    }
  }
  const Uses uses(graph);
  std::vector<bool> is_marked(graph.nodes().size());
  while (!pending.empty()) {
    const Node& node = *pending.back();
    pending.pop_back();
    if (is_marked[node.id()]) continue;
    is_marked[node.id()] = true;
    for (const Use use : uses.of(node)) pending.push_back(use.node);
  }
  return is_marked;
}

/// The nodes that a blocked one waits for, through control edges alone, and that are not blocked.
std::vector<const Node*> unblocked_parts(const Node& root, const std::vector<bool>& is_blocked) {
  std::vector<const Node*> parts;
  std::vector<bool> is_seen(is_blocked.size());
  for (std::vector<const Node*> pending = {&root}; !pending.empty();) {
    const Node& node = *pending.back();
    pending.pop_back();
    if (is_seen[node.id()]) continue;
    is_seen[node.id()] = true;
    if (!is_blocked[node.id()]) {
      parts.push_back(&node);
    } else if (role_of(node) != Role::exit) {  // What that waits for is inside a loop.
      pending.insert(pending.end(), node.control_inputs().begin(), node.control_inputs().end());
    }
  }
  return parts;
}

std::set<std::string> variables_written_by(const Graph& graph, const std::vector<bool>& is_marked) {
  std::set<std::string> names;
  for (const AliasClass& aliases : find_alias_classes(graph, is_marked)) {
    if (!aliases.is_written) continue;
    for (const Node* variable : aliases.variables) names.insert(variable_name(*variable));
  }
  return names;
}

/// Tells whether a node updates a variable, rather than initialising or restoring it.
bool is_update(const Node& node, const Graph& top, const std::vector<bool>& reads_variable) {
  if (!writes_through_handle(node)) return false;
  const std::string& op = node.op();
  if (role_of(node) == Role::unknown || (op != "Assign" && op != "AssignVariableOp")) {
    // Queues, tables and TensorArrays are changed through handles too.
    const auto has = [&](const char* word) { return op.find(word) != std::string::npos; };
    return !has("TensorArray") && (has("Assign") || has("Apply") || has("Scatter"));
  }
  const Node& value = through_identities(node.input(1)).node();
  if (&node.graph() != &top) return !value.op().starts_with("Restore");
  // One variable may start from another's value. TensorFlow names the initialiser after it.
  return reads_variable[value.id()] && node.name() != node.input(0).node().name() + "/Assign";
}

}  // namespace

Initialiser split_initialiser(Graph& graph, const Node& root) {
  const std::vector<bool> is_blocked = mark_dependents(graph, [](const Node& node) {
    return role_of(node) == Role::unknown || role_of(node) == Role::placeholder;
  });
  if (!is_blocked[root.id()]) return {&root};

  const std::vector<const Node*> parts = unblocked_parts(root, is_blocked);
  const std::vector<bool> is_run = mark_ancestors(graph, parts);
  std::vector<bool> is_left = mark_ancestors(graph, {&root});
  for (const Node* node : graph.nodes()) {
    const bool may_write = writes_through_handle(*node) || is_functional(role_of(*node));
    if (may_write && is_run[node->id()]) is_left[node->id()] = false;
  }
  Initialiser initialiser{.unset_variables = variables_written_by(graph, is_left)};
  if (variables_written_by(graph, is_run).empty()) return initialiser;
  NodeSpec group{.op = "NoOp", .name = root.name() + "/runnable"};
  for (const Node* part : parts) group.after.emplace_back(*part);
  initialiser.runnable = &data_of(graph).append(std::move(group));
  return initialiser;
}

std::vector<const Node*> training_ops(const Graph& graph) {
  const std::vector<bool> reads_variable = mark_dependents(graph, is_variable);
  const std::vector<bool> updates = mark_dependents(
      graph, [&](const Node& node) { return is_update(node, graph, reads_variable); });
  const Uses uses(graph);
  std::vector<const Node*> found;
  for (const Node* node : graph.nodes()) {
    const Role role = role_of(*node);
    const bool is_target =
        role == Role::no_op || is_functional(role) || writes_through_handle(*node);
    if (is_target && updates[node->id()] && uses.of(*node).empty()) found.push_back(node);
  }
  return found;
}

}  // namespace sluice

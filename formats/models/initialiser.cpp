#include "formats/models/initialiser.h"

#include <algorithm>

#include "core/graph/aliases.h"
#include "core/graph/function.h"
#include "core/graph/table_nodes.h"
#include "core/graph/traversal.h"
#include "core/graph/variable_nodes.h"

namespace sluice {
namespace {

/// Follows control edges back from `root`, and returns the first nodes met that are not blocked.
std::vector<const Node*> unblocked_parts(const Node& root, const std::vector<bool>& is_blocked) {
  std::vector<const Node*> parts;
  mark_reachable(root.graph(), {&root}, [&](const Node& node, auto& pending) {
    if (!is_blocked[node.id()]) {
      parts.push_back(&node);
    } else if (role_of(node) != Role::exit) {  // What that waits for is inside a loop.
      pending.insert(pending.end(), node.control_inputs().begin(), node.control_inputs().end());
    }
  });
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

/// A table is filled from a file that is not an asset if its name is any other constant.
bool reads_other_file(const Node& node, const Assets& assets) {
  if (!node.op().starts_with("InitializeTableFromTextFile") || !op_of(node).is_recent())
    return false;
  if (assets.empty()) return true;
  const Tensor* name = constant_value(through_identities(node.input(1)));
  return name != nullptr && (name->size() != 1 || !assets.contains(name->item<std::string>()));
}

}  // namespace

Initialiser split_initialiser(Graph& graph, const Node& root, const Assets& assets) {
  const auto cannot_run = [&](const Node& node) {
    return role_of(node) == Role::unknown || role_of(node) == Role::placeholder ||
           reads_other_file(node, assets);
  };
  const std::vector<bool> is_blocked = mark_descendants(graph, nodes_containing(graph, cannot_run));
  if (!is_blocked[root.id()]) return {&root, &root};

  const std::vector<const Node*> parts = unblocked_parts(root, is_blocked);
  const std::vector<bool> is_run = mark_ancestors(graph, parts);
  std::vector<bool> is_left = mark_ancestors(graph, {&root});
  for (const Node* node : graph.nodes()) {
    const bool may_write = writes_through_handle(*node) || is_functional(role_of(*node));
    if (may_write && is_run[node->id()]) is_left[node->id()] = false;
  }
  Initialiser initialiser{.whole = &root, .unset_variables = variables_written_by(graph, is_left)};
  const auto is_table_that_is_run = [&](const Node* table) { return is_run[table->id()]; };
  if (variables_written_by(graph, is_run).empty() &&
      std::ranges::none_of(nodes_containing(graph, is_table), is_table_that_is_run)) {
    return initialiser;
  }
  NodeSpec group{.op = "NoOp", .name = root.name() + "/runnable"};
  for (const Node* part : parts) group.after.emplace_back(*part);
  initialiser.runnable = &data_of(graph).append(std::move(group));
  return initialiser;
}

}  // namespace sluice

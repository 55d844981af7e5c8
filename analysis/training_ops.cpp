#include "analysis/training_ops.h"

#include "core/graph/aliases.h"
#include "core/graph/function.h"
#include "core/graph/traversal.h"
#include "core/graph/variable_nodes.h"

namespace sluice {
namespace {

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

std::vector<const Node*> training_ops(const Graph& graph) {
  const auto reads_variable = mark_descendants(graph, nodes_containing(graph, is_variable));
  const auto is_update_here = [&](const Node& node) {
    return is_update(node, graph, reads_variable);
  };
  const auto updates = mark_descendants(graph, nodes_containing(graph, is_update_here));
  const Uses uses(graph);
  return filter_to_vector(graph.nodes(), [&](const Node* node) {
    const Role role = role_of(*node);
    const bool is_target =
        role == Role::no_op || is_functional(role) || writes_through_handle(*node);
    return is_target && updates[node->id()] && uses.of(*node).empty();
  });
}

}  // namespace sluice

#include <algorithm>
#include <unordered_set>

#include <sluice/convert.h>

#include "control_flow/lowering/lowering.h"
#include "control_flow/raising/raising.h"
#include "control_flow/rewrites/arrays.h"
#include "control_flow/rewrites/late_enters.h"
#include "core/edit/copier.h"
#include "core/graph/names.h"
#include "core/graph/traversal.h"
#include "core/support/errors.h"

namespace sluice {
namespace {

/// The attr of a node whose name a conversion made up. Were the next conversion to keep that name,
/// as it does the user's, a graph would grow each time. TensorFlow ignores such attrs.
constexpr const char* made_up_attr = "_sluice_made_up";

bool is_made_up(const Node& node) { return node.attrs().find(made_up_attr) != nullptr; }

bool is_v1_node(const Node* node) { return is_v1_primitive(role_of(*node)); }

std::vector<const Node*> nodes_outside_control_flow(const Graph& graph) {
  Graph released = graph;
  release_late_enters(released);
  const Structure structure(released);
  const Guards& guards = structure.guards();
  // What follows an irregular Merge or frame is outside, and is refused later for that reason.
  std::vector<bool> is_in_branch = {false, true};
  for (auto index = static_cast<int>(is_in_branch.size()); index < guards.size(); ++index) {
    const Guard guard{index};
    is_in_branch.push_back(is_in_branch[static_cast<int>(guards.parent(guard))] ||
                           !guards.predicate(guards.last(guard).predicate).is_opaque());
  }
  return filter_to_vector(graph.nodes(), [&](const Node* node) {
    const Node& twin = *released.nodes()[node->id()];
    return structure.frames().output_frame_of(twin) == Frame::root &&
           role_of(twin) != Role::switch_ &&
           !is_in_branch[static_cast<int>(structure.guard_of(twin))];
  });
}

void mark_made_up_names(Graph& converted, const Graph& original) {
  for (const Node* node : nodes_outside_control_flow(converted)) {
    const Node* namesake = original.find(node->name());
    if (role_of(*node) == Role::unknown || (namesake != nullptr && !is_made_up(*namesake)))
      continue;
    data_of(converted).set_attr(*node, made_up_attr, true);
  }
}

std::vector<const Node*> with_users_names(std::vector<const Node*> nodes) {
  std::erase_if(nodes, [](const Node* node) { return is_made_up(*node); });
  return nodes;
}

std::vector<const Node*> nodes_named(const Graph& graph, const std::vector<Name>& names) {
  std::vector<const Node*> nodes;
  std::unordered_set<const Node*> seen;
  for (const Name& name : names) {
    const Node& node = node_named(graph, name);
    if (seen.insert(&node).second) nodes.push_back(&node);
  }
  return nodes;
}

/// The values that the user means to fetch. A node with an effect may be meant as a target.
std::vector<Value> values_to_fetch(const Graph& graph, const std::vector<Name>& keep) {
  std::vector<Value> values;
  for (const Name& name : keep) {
    const Node& node = node_named(graph, name);
    const bool is_target = node.output_count() == 0 || has_effect(node);
    if (!is_target || name.text() != node.name()) values.push_back(value_named(graph, name));
  }
  return values;
}

/// Raises the functions that hold v1 nodes, under the names that they have.
void raise_functions_of(const Graph& caller, Graph& owner) {
  for (const auto& [name, original] : functions_used_by(caller)) {
    const Function& function = find_function(data_of(owner).library(), name);
    const std::span<const Node* const> nodes = function.body.nodes();
    if (std::ranges::none_of(nodes, is_v1_node)) continue;
    data_of(owner).replace_function(raised(pruned(function, owner), owner));
  }
}

/// Puts a node between a functional op and its consumers, which can take its name once it is gone.
const Node& add_stand_in(const Node& node, const Uses& uses) {
  GraphData& data = data_of(node.graph());
  NodeSpec spec{node.output_count() == 1 ? "Identity" : "IdentityN",
                node.outputs(),
                {},
                node.name() + "/outputs"};
  if (node.output_count() == 0) spec = {.op = "NoOp", .name = spec.name, .after = {node}};
  const Node& stand_in = data.append(std::move(spec));
  for (const auto [user, input] : uses.of(node)) {
    if (input != Use::control)
      data.set_input(*user, input, stand_in.output(user->input(input).port()));
  }
  return stand_in;
}

}  // namespace

Graph to_functional(const Graph& graph, const std::vector<Name>& keep) {
  const std::vector<const Node*> kept =
      keep.empty() ? with_users_names(nodes_outside_control_flow(graph)) : nodes_named(graph, keep);
  Graph result = empty_like(graph);
  Function function = extract_function(graph, {}, values_to_fetch(graph, keep), kept, result);
  raise_functions_of(function.body, result);
  release_late_enters(function.body);
  rewrite_arrays_as_lists(function.body);

  const std::unordered_set<const Node*> is_kept(kept.begin(), kept.end());
  const auto is_named = [&](const Node& node) {
    const Node* original = graph.find(node.name());
    return original != nullptr &&
           (is_kept.contains(original) || (!is_v1_node(original) && !is_made_up(*original)));
  };
  fill_with_body(result, raised(pruned(function, result), result, is_named));
  mark_made_up_names(result, graph);
  return result;
}

Graph to_v1(const Graph& graph, const std::vector<Name>& keep) {
  const std::vector<const Node*> kept =
      keep.empty() ? with_users_names({graph.nodes().begin(), graph.nodes().end()})
                   : nodes_named(graph, keep);
  Graph result = empty_like(graph);
  Function function = extract_function(graph, {}, {}, kept, result);
  const Uses uses(function.body);
  for (const Node*& node : function.effects) {
    if (is_functional(role_of(*node))) node = &add_stand_in(*node, uses);
  }
  function = lowered(function, result, DeclaredGradients::kept);
  for (const Node* node : function.body.nodes()) {
    if (!is_functional(role_of(*node))) continue;
    throw error_at(*node, "it leads to a recursive call, and v1 control flow has no calls")
        .with_fix("leave the graph in the functional form, or write the recursion as a loop");
  }
  Renaming names;
  for (std::size_t i = 0; i < kept.size(); ++i) names.emplace(function.effects[i], kept[i]->name());
  fill_with_body(result, function, names);
  mark_made_up_names(result, graph);
  return result;
}

}  // namespace sluice

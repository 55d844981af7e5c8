#include "control_flow/lowering/block.h"

#include <algorithm>
#include <map>

#include "control_flow/lowering/lowering.h"
#include "core/edit/copier.h"
#include "core/graph/scope.h"
#include "core/graph/traversal.h"

namespace sluice {
namespace {

Function scratch_function(Graph& owner, const Values& args,
                          const std::function<Values(const Values&)>& build) {
  Function block("block", owner);
  Scope scope(data_of(block.body));
  const Scope::Active active(scope);
  for (const Value arg : args) block.add_arg(arg.type());
  block.results = build(block.args);
  return block;
}

/// Gives each frame that the nodes enter a name that the graph has not used.
void rename_frames(std::span<const Node* const> nodes, const std::string& prefix) {
  std::map<std::string, std::string> names;
  for (const Node* node : nodes) {
    if (role_of(*node) != Role::enter) continue;
    GraphData& data = data_of(node->graph());
    const auto [name, is_new] = names.try_emplace(node->attr<std::string>("frame_name"));
    if (is_new) name->second = data.unique_scope_name(prefix + name->first);
    data.set_attr(*node, "frame_name", name->second);
  }
}

/// Ties the arguments that are used, and the nodes that have no input. That ties all the rest.
Values splice(const Function& block, const Values& args, const BlockSite& site) {
  GuardedBuilder& builder = site.builder;
  Copier copier(block.body, builder.graph());
  const Uses uses(block.body);
  for (std::size_t i = 0; i < args.size(); ++i) {
    const Value arg = block.args[i];
    const bool is_used = !uses.of(arg.node()).empty() || std::ranges::count(block.results, arg) > 0;
    copier.map(arg, is_used ? builder.tied(args[i], site.guard) : args[i]);
  }
  std::vector<const Node*> copies;
  for (const Node* node : topological_order(block.body)) {
    if (role_of(*node) == Role::argument) continue;
    const std::string name = site.name + "/" + node->name();
    if (node->inputs().empty() && node->control_inputs().empty()) {
      copier.map(*node, builder.copy(*node, name, {}, site.guard));
    } else {
      copies.push_back(&copier.copy(*node, name));
    }
  }
  copier.close_back_edges();
  rename_frames(copies, site.name + "/");
  return map_to_vector(block.results,
                       [&](Value result) { return builder.note(copier(result), site.guard); });
}

}  // namespace

Values add_block(const BlockSite& site, const Values& args,
                 const std::function<Values(const Values&)>& build) {
  Graph& graph = site.builder.graph();
  const Function block = scratch_function(graph, args, build);
  return splice(
      site.form == Form::v1 ? lowered(block, graph, DeclaredGradients::kept) : pruned(block, graph),
      args, site);
}

Form form_of(const Graph& graph) {
  const std::vector<const Node*> nodes = with_called_nodes(graph, graph.nodes());
  const auto has = [&](bool (*is_of_form)(Role)) {
    return std::ranges::any_of(nodes, [&](const Node* node) { return is_of_form(role_of(*node)); });
  };
  return has(is_functional) && !has(is_v1_primitive) ? Form::functional : Form::v1;
}

}  // namespace sluice

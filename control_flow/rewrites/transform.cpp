#include "control_flow/rewrites/transform.h"

#include "core/edit/copier.h"
#include "core/graph/traversal.h"

namespace sluice {

void fill_with_body(Graph& graph, const Function& function,
                    const std::unordered_map<const Node*, std::string>& renamed) {
  Copier copier(function.body, graph);
  for (const Node* node : topological_order(function.body)) {
    const auto name = renamed.find(node);
    copier.copy(*node, name != renamed.end() ? name->second : node->name());
  }
  copier.close_back_edges();
  Library used;
  for (const std::string& name : functions_used_by(graph)) {
    used.insert(*data_of(graph).library().find(name));
  }
  data_of(graph).set_library(std::move(used));
}

}  // namespace sluice

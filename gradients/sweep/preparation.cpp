#include "gradients/sweep/preparation.h"

#include "control_flow/rewrites/arrays.h"
#include "control_flow/rewrites/refs.h"
#include "core/edit/copier.h"
#include "core/graph/traversal.h"
#include "gradients/v1/exits.h"

namespace sluice {

void prepare_for_sweep(Graph& graph, const Values& targets) {
  const std::vector<const Node*> roots = sources_of(targets);
  rewrite_arrays_as_lists(graph, roots);
  const std::vector<bool> ancestors = mark_ancestors(graph, roots);
  for (std::size_t id = 0; id < ancestors.size(); ++id) {
    if (ancestors[id]) read_refs_for(*graph.nodes()[id]);
  }
  move_work_past_exits(graph, roots);
}

void rewrite_arrays_in_functions(Graph& graph) {
  for (const auto& [name, original] : functions_called_by(graph)) {
    if (!has_arrays(original->body)) continue;
    Function function = pruned(*original, graph);
    rewrite_arrays_as_lists(function.body);
    data_of(graph).replace_function(pruned(function, graph));
  }
}

}  // namespace sluice

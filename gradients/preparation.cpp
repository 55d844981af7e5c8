#include "gradients/preparation.h"

#include <algorithm>
#include <set>

#include "control_flow/arrays.h"
#include "control_flow/refs.h"
#include "core/errors.h"
#include "core/function.h"
#include "core/traversal.h"
#include "gradients/v1/exits.h"

namespace sluice {
namespace {

void check_node_for_hidden_edge(const Node& node) {
  const bool pops_floats = node.op() == "StackPopV2" && is_floating(node.output().dtype());
  if (!pops_floats && node.op() != "TensorArrayGradV3") return;
  throw error_at(node, "values come to it by no edge, so no gradient can follow them")
      .with_fix("differentiate the forward graph twice, rather than TensorFlow's gradient of it");
}

}  // namespace

void prepare_for_sweep(Graph& graph, const Values& targets) {
  std::vector<const Node*> roots;
  for (const Value target : targets) roots.push_back(&target.node());
  rewrite_arrays_as_lists(graph, roots);
  const std::vector<bool> ancestors = mark_ancestors(graph, roots);
  for (std::size_t id = 0; id < ancestors.size(); ++id) {
    if (ancestors[id]) read_refs_for(*graph.nodes()[id]);
  }
  move_work_past_exits(graph, roots);
}

void check_for_hidden_edges(const Graph& graph, const std::vector<bool>& ancestors) {
  std::vector<const Node*> pending;
  std::copy_if(graph.nodes().begin(), graph.nodes().end(), std::back_inserter(pending),
               [&](const Node* node) { return ancestors[node->id()]; });
  std::set<std::string> seen;
  while (!pending.empty()) {
    const Node& node = *pending.back();
    pending.pop_back();
    check_node_for_hidden_edge(node);
    for (const FunctionName& callee : callees_of(node)) {
      if (!seen.insert(callee.name).second) continue;
      const auto nodes = find_function(data_of(graph).library(), callee.name).body.nodes();
      pending.insert(pending.end(), nodes.begin(), nodes.end());
    }
  }
}

}  // namespace sluice

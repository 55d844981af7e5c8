#include "gradients/sweep/hidden_edges.h"

#include <set>

#include "control_flow/analysis/array_flows.h"
#include "core/support/errors.h"

namespace sluice {
namespace {

/// The marked nodes, and all those of the functions that they call.
std::vector<const Node*> nodes_that_run(const Graph& graph, const std::vector<bool>& marked) {
  const auto is_marked = [&](const Node* node) { return marked[node->id()]; };
  return with_called_nodes(graph, filter_to_vector(graph.nodes(), is_marked));
}

void check_is_not_of_a_backward_pass(const Node& node) {
  const bool pops_floats = node.op().starts_with("StackPop") && node.output_count() == 1 &&
                           is_floating(node.output().dtype());
  if (!pops_floats && node.op() != "TensorArrayGradV3") return;
  throw error_at(node, "values come to it by no edge, so no gradient can follow them")
      .with_fix("differentiate the forward graph twice, rather than TensorFlow's gradient of it");
}

/// The first of the nodes that a walk of the ActivityAnalysis crosses, or null.
template <class Walk>
const Node* first_crossed(const std::set<const Node*>& nodes, const RuleChooser& rules,
                          const Library& library, Walk walk) {
  const Node* found = nullptr;
  const auto leads = [&](const Node& node) {
    if (found == nullptr && nodes.contains(&node)) found = &node;
    return rules.passes_gradients(node);
  };
  ActivityAnalysis activity(leads, rules, library);
  walk(activity);
  return found;
}

}  // namespace

void check_for_hidden_edges(const Graph& graph, const std::vector<bool>& ancestors,
                            const SweepRequest& request, const RuleChooser& rules) {
  std::set<const Node*> reads;
  std::set<const Node*> writes;
  for (const Node* node : nodes_that_run(graph, ancestors)) {
    check_is_not_of_a_backward_pass(*node);
    if (reads_array(*node) && !rules.is_custom(*node)) reads.insert(node);
    if (writes_array(*node)) writes.insert(node);
  }
  if (reads.empty() || writes.empty()) return;
  const Library& library = data_of(graph).library();
  const Node* write = first_crossed(
      writes, rules, library, [&](ActivityAnalysis& walk) { walk.downstream(request.sources); });
  const Node* read = first_crossed(reads, rules, library, [&](ActivityAnalysis& walk) {
    walk.upstream(request.targets, request.stops);
  });
  if (write == nullptr || read == nullptr) return;
  throw error_at(*read,
                 "it may read what '{}' writes, but a gradient passes only through a TensorArray "
                 "that can become a list",
                 write->name())
      .with_fix("keep the array's handle out of functions and containers, or use a tensor list");
}

}  // namespace sluice

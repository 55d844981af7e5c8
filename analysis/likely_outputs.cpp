/// A graph that was saved for training has dozens of sinks: gradients, summaries, savers, the reads
/// of the optimiser's variables, and what a builder made and never used. A user wants the last
/// values of the model itself, whether or not training goes on from them.

#include <algorithm>

#include <sluice/summary.h>

#include "control_flow/analysis/regions.h"
#include "core/graph/aliases.h"
#include "core/graph/graph_data.h"
#include "core/graph/traversal.h"
#include "core/support/containers.h"

namespace sluice {
namespace {

/// TensorFlow puts gradients in scopes named "gradients", "gradients_1" or "gradient_tape".
bool is_for_training(const Node& node) {
  const std::string path = "/" + node.name();
  return path.find("/gradients") != std::string::npos ||
         path.find("/gradient_tape/") != std::string::npos || node.op().ends_with("Summary") ||
         node.op().starts_with("Save") || node.op().starts_with("Restore");
}

/// A Saver's file name has a default.
bool is_input(const Node& node) {
  return node.op().starts_with("Placeholder") &&
         (node.inputs().empty() || node.output().dtype() != DType::string);
}

bool only_measures(const Node& node) {
  return node.op() == "Shape" || node.op() == "ShapeN" || node.op() == "Size" ||
         node.op() == "Rank";
}

/// Marks the nodes whose values depend on the elements of an input, and not only on its shape.
std::vector<bool> mark_computed_from_inputs(const Graph& graph, const Uses& uses) {
  std::vector<bool> marked(graph.nodes().size());
  std::vector<const Node*> pending =
      filter_to_vector(graph.nodes(), [](const Node* node) { return is_input(*node); });
  while (!pending.empty()) {
    const Node& node = *pending.back();
    pending.pop_back();
    if (marked[node.id()] || node.output_count() == 0 || only_measures(node)) continue;
    marked[node.id()] = true;
    for (const Use use : uses.of(node)) {
      if (use.input != Use::control) pending.push_back(use.node);
    }
  }
  return marked;
}

/// For each node of the model itself, its distance from an input; 0 for any other.
std::vector<int> depths_in_model(const Graph& graph, const Uses& uses) {
  const std::vector<bool> is_computed = mark_computed_from_inputs(graph, uses);
  std::vector<int> depths(graph.nodes().size());
  std::vector<bool> is_training(depths.size());
  for (const Node* node : topological_order(graph)) {
    int depth = is_input(*node) ? 1 : 2;
    bool trains = is_for_training(*node);
    for (const Value input : node->inputs()) {
      depth = std::max(depth, depths[input.node().id()] + 1);
      trains = trains || is_training[input.node().id()];
    }
    for (const Node* before : node->control_inputs()) trains = trains || is_training[before->id()];
    is_training[node->id()] = trains;
    depths[node->id()] = is_computed[node->id()] && !trains ? depth : 0;
  }
  return depths;
}

}  // namespace

std::vector<Value> likely_outputs(const Graph& graph) {
  const Uses uses(graph);
  const std::vector<int> depths = depths_in_model(graph, uses);
  const std::vector<bool> is_outermost = find_regions(graph).is_outermost;
  const auto goes_on = [&](Use use) {
    return use.input != Use::control && depths[use.node->id()] > 0;
  };
  const auto is_only_measured = [&](const Node& node) {
    return !uses.of(node).empty() &&
           std::ranges::all_of(uses.of(node), [](Use use) { return only_measures(*use.node); });
  };
  std::vector<Value> outputs;
  for (const Node* node : graph.nodes()) {
    const Role role = role_of(*node);
    if (depths[node->id()] < 2 || !is_outermost[node->id()] || role == Role::switch_ ||
        std::ranges::any_of(uses.of(*node), goes_on) || is_only_measured(*node))
      continue;
    for (const Value output : node->outputs()) {
      const bool is_index = role == Role::merge && output.port() > 0;
      if (!is_handle(output) && output.dtype() != DType::variant && !is_index)
        outputs.push_back(output);
    }
  }
  // A loop has an Exit for each variable, wanted or not.
  const auto is_exit = [](Value output) { return role_of(output) == Role::exit; };
  if (!std::ranges::all_of(outputs, is_exit)) std::erase_if(outputs, is_exit);
  std::ranges::stable_sort(outputs, std::greater(),
                           [&](Value output) { return depths[output.node().id()]; });
  return outputs.empty() ? summarize(graph).outputs : outputs;
}

}  // namespace sluice

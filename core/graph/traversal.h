#pragma once

/// Walks over a graph's nodes. None is recursive, and all are linear.

#include <functional>
#include <span>
#include <string>
#include <vector>

#include <sluice/error.h>
#include <sluice/graph.h>

namespace sluice {

/// Calls visit(const Node&) for the source of each data edge, and then of each control edge.
template <class F>
void for_each_source(const Node& node, F visit) {
  for (const Value input : node.inputs()) visit(input.node());
  for (const Node* control : node.control_inputs()) visit(*control);
}

/// The nodes from id `first` on, each after its inputs but for back edges. Throws Error if there is
/// any other cycle.
std::vector<const Node*> topological_order(const Graph& graph, int first = 0);

/// Likewise for the nodes that are marked, by id. The others cost next to nothing.
std::vector<const Node*> topological_order(const Graph& graph, const std::vector<bool>& marked);

/// The Error for a cycle through the named nodes, each of which needs the next.
Error cycle_error(const std::vector<std::string>& names);

/// The node of each value.
std::vector<const Node*> sources_of(std::span<const Value> values);

/// Marks, by id, the given nodes and all that can be reached from them. It calls
/// expand(const Node&, std::vector<const Node*>& pending) once for each node that it marks, to push
/// the nodes that come next.
template <class F>
std::vector<bool> mark_reachable(const Graph& graph, std::vector<const Node*> pending, F expand) {
  std::vector<bool> marked(graph.nodes().size());
  while (!pending.empty()) {
    const Node& node = *pending.back();
    pending.pop_back();
    if (marked[node.id()]) continue;
    marked[node.id()] = true;
    expand(node, pending);
  }
  return marked;
}

/// Marks, by id, the given nodes and all that they depend on, over data, control and back edges.
/// The walk does not follow a value for which `is_cut` holds.
std::vector<bool> mark_ancestors(const Graph& graph, std::vector<const Node*> nodes,
                                 const std::function<bool(Value)>& is_cut = {});

/// Likewise, the given nodes and all that depend on them.
std::vector<bool> mark_descendants(const Graph& graph, std::vector<const Node*> nodes);

/// One end of an edge: an input of a node.
struct Use {
  static constexpr int control = -1;
  const Node* node = nullptr;
  int input = control;

  /// The value that the edge carries; empty for a control edge.
  Value value() const { return input == control ? Value() : node->input(input); }
};

/// Def-use chains: the edges that leave each node. Later edits do not update them.
class Uses {
 public:
  explicit Uses(const Graph& graph, int first = 0);
  std::span<const Use> of(const Node& node) const;

 private:
  int first_;
  std::vector<std::size_t> starts_;
  std::vector<Use> uses_;
};

}  // namespace sluice

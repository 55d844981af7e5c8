#include "core/graph/traversal.h"

#include <numeric>

#include "core/graph/graph_data.h"
#include "core/support/digraph.h"
#include "core/support/errors.h"

namespace sluice {
namespace {

/// Orders some of a graph's nodes. position_of(const Node&) is negative for the others.
template <class F>
std::vector<const Node*> ordered(std::span<const Node* const> nodes, F position_of) {
  Needs needs;
  for (const Node* node : nodes) {
    const auto need = [&](const Node& source) {
      if (position_of(source) >= 0) needs.emplace_back(position_of(*node), position_of(source));
    };
    for (const Value input : node->inputs()) {
      if (!is_back_edge(input.node(), *node)) need(input.node());
    }
    for (const Node* control : node->control_inputs()) need(*control);
  }
  const Ordering ordering = order_by_needs(static_cast<int>(nodes.size()), needs);
  if (!ordering.cycle.empty()) {
    const std::vector<std::string> names =
        map_to_vector(ordering.cycle, [&](int index) { return nodes[index]->name(); });
    throw cycle_error(names).at_node(names[0], nodes[ordering.cycle[0]]->op());
  }
  return map_to_vector(ordering.order, [&](int index) { return nodes[index]; });
}

}  // namespace

std::vector<const Node*> topological_order(const Graph& graph, int first) {
  return ordered(graph.nodes().subspan(first), [&](const Node& node) { return node.id() - first; });
}

std::vector<const Node*> topological_order(const Graph& graph, const std::vector<bool>& marked) {
  std::vector<const Node*> nodes;
  std::vector<int> positions(marked.size(), -1);
  for (std::size_t id = 0; id < marked.size(); ++id) {
    if (!marked[id]) continue;
    positions[id] = static_cast<int>(nodes.size());
    nodes.push_back(graph.nodes()[id]);
  }
  return ordered(nodes, [&](const Node& node) { return positions[node.id()]; });
}

Error cycle_error(const std::vector<std::string>& names) {
  constexpr std::size_t shown = 6;
  const std::span some = std::span(names).first(std::min(names.size(), shown));
  return error("there is a cycle: '{}' needs {}'{}'", joined(some, "' needs '"),
               names.size() > shown ? "... needs " : "", names.front())
      .with_fix("a cycle must pass from a NextIteration to a Merge");
}

std::vector<const Node*> sources_of(std::span<const Value> values) {
  return map_to_vector(values, [](Value value) { return &value.node(); });
}

std::vector<bool> mark_ancestors(const Graph& graph, std::vector<const Node*> nodes,
                                 const std::function<bool(Value)>& is_cut) {
  return mark_reachable(graph, std::move(nodes), [&](const Node& node, auto& pending) {
    for (const Value input : node.inputs()) {
      if (!is_cut || !is_cut(input)) pending.push_back(&input.node());
    }
    pending.insert(pending.end(), node.control_inputs().begin(), node.control_inputs().end());
  });
}

std::vector<bool> mark_descendants(const Graph& graph, std::vector<const Node*> nodes) {
  const Uses uses(graph);
  return mark_reachable(graph, std::move(nodes), [&](const Node& node, auto& pending) {
    for (const Use use : uses.of(node)) pending.push_back(use.node);
  });
}

Uses::Uses(const Graph& graph, int first)
    : first_(first), starts_(graph.nodes().size() - first + 2) {
  const auto for_each_edge = [&](auto visit) {
    for (const Node* node : graph.nodes().subspan(first)) {
      int position = 0;
      for_each_source(*node, [&](const Node& source) {
        const int input = position < std::ssize(node->inputs()) ? position++ : Use::control;
        if (source.id() >= first) visit(source.id() - first, Use{node, input});
      });
    }
  };
  // A counting sort. Each start is one place ahead while it is filled, and so ends up in its own.
  for_each_edge([&](int source, Use /*use*/) { ++starts_[source + 2]; });
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  uses_.resize(starts_.back());
  for_each_edge([&](int source, Use use) { uses_[starts_[source + 1]++] = use; });
}

std::span<const Use> Uses::of(const Node& node) const {
  const int index = node.id() - first_;
  return std::span(uses_).subspan(starts_[index], starts_[index + 1] - starts_[index]);
}

}  // namespace sluice

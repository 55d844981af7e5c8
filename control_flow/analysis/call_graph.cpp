#include "control_flow/analysis/call_graph.h"

#include <algorithm>

#include "core/support/digraph.h"
#include "core/support/errors.h"

namespace sluice {

CallGraph::CallGraph(const Graph& caller, const Library& library) : bodies_{{&caller}} {
  Needs calls;
  for (int index = 0; index < std::ssize(bodies_); ++index) {
    for (const Node* node : bodies_[index].graph->nodes()) {
      if (!is_functional(role_of(*node))) continue;
      check_callees(*node, library);
      for (const FunctionName& callee : callees_of(*node)) {
        const auto [entry, is_new] = indices_.emplace(callee.name, bodies_.size());
        if (is_new) bodies_.push_back({&find_function(library, callee.name).body});
        calls.emplace_back(index, entry->second);
      }
    }
  }
  const std::vector<int> components = strong_components(static_cast<int>(bodies_.size()), calls);
  for (const auto& [from, to] : calls)
    bodies_[to].is_recursive |= components[from] == components[to];
}

bool CallGraph::can_inline(const Node& node) const {
  if (!is_functional(role_of(node))) return false;
  const std::vector<FunctionName> callees = callees_of(node);
  return std::ranges::none_of(
      callees, [&](const FunctionName& callee) { return bodies_[index_of(callee)].is_recursive; });
}

void CallGraph::check_limits() const {
  Needs inlined;
  std::vector<std::vector<int>> callees(bodies_.size());
  for (int index = 0; index < std::ssize(bodies_); ++index) {
    for (const Node* node : bodies_[index].graph->nodes()) {
      if (!can_inline(*node)) continue;
      for (const FunctionName& callee : callees_of(*node))
        inlined.emplace_back(index, callees[index].emplace_back(index_of(callee)));
    }
  }
  std::vector<std::int64_t> sizes(bodies_.size());
  std::vector<int> depths(bodies_.size());
  for (const int index : order_by_needs(static_cast<int>(bodies_.size()), inlined).order) {
    sizes[index] = std::ssize(bodies_[index].graph->nodes());
    for (const int callee : callees[index]) {
      sizes[index] = std::min(sizes[index] + sizes[callee], max_nodes + 1);
      depths[index] = std::max(depths[index], depths[callee] + 1);
    }
  }
  if (depths[0] > max_nesting) throw too_deeply_nested();
  if (sizes[0] > max_nodes) {
    throw Error("inlining the functions would give more than 10 million nodes")
        .with_fix("run them as strict calls");
  }
}

}  // namespace sluice

#pragma once

/// Topological order and strongly connected components, by Boost.Graph, for directed graphs whose
/// vertices are 0, 1, 2... Neither recurses, so a long chain cannot overflow the stack.

#include <utility>
#include <vector>

namespace sluice {

/// The edges: (a, b) says that a depends on b.
using Needs = std::vector<std::pair<int, int>>;

struct Ordering {
  /// Each vertex after those that it needs; otherwise as near to 0, 1, 2... as can be.
  std::vector<int> order;
  /// If there is no such order, the vertices of a cycle, each of which needs the next.
  std::vector<int> cycle;
};

Ordering order_by_needs(int vertex_count, const Needs& needs);

/// Numbers each vertex, so that two have the same number if they lie on a cycle together.
std::vector<int> strong_components(int vertex_count, const Needs& needs);

}  // namespace sluice

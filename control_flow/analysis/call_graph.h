#pragma once

#include <map>
#include <string>

#include "core/graph/function.h"

namespace sluice {

/// The call graph of the functions that one graph or body can reach. It finds the recursive ones.
class CallGraph {
 public:
  /// A lowered graph may have this many nodes.
  static constexpr std::int64_t max_nodes = 10'000'000;

  /// Throws Error if a function that can be reached is missing, or does not fit its caller.
  CallGraph(const Graph& caller, const Library& library);

  /// Tells whether a node is a functional op, none of whose functions can call itself.
  bool can_inline(const Node& node) const;

  /// Throws Error if inlining would give too many nodes, or nest them too deeply.
  void check_limits() const;

 private:
  struct Body {
    const Graph* graph = nullptr;
    bool is_recursive = false;
  };

  int index_of(const FunctionName& name) const { return indices_.at(name.name); }

  std::vector<Body> bodies_;  // The caller is first.
  std::map<std::string, int> indices_;
};

}  // namespace sluice

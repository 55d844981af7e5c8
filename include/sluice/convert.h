#pragma once

/// Converts a graph between the two forms of control flow, or extracts a part of it.
///
/// Each function returns a new graph, and is deterministic. `keep` names nodes or values, as "node"
/// or "node:port". The result has those, under the same names, and whatever they depend on.

#include <vector>

#include <sluice/executor.h>
#include <sluice/graph.h>

namespace sluice {

/// Raises a graph: replaces its v1 control flow, in its functions too, by If, Case and While.
///
/// If `keep` is empty, every node outside loops and branches is kept, except those that an earlier
/// conversion generated. Keep only what you need: a While or an If runs all of its side effects,
/// whichever of its results is fetched.
///
/// TensorArrays become tensor lists where they can. A reference variable that is used inside a loop
/// or a branch becomes a resource variable of the same name. A side effect inside a branch can be
/// kept, and then run as a target.
///
/// Throws Error, naming a node, for what the functional form cannot express: a kept value that may
/// be dead, a Merge that does not join the sides of a branch, or a frame that is not a while loop.
Graph to_functional(const Graph& graph, const std::vector<Name>& keep = {});

/// Lowers a graph: replaces If, Case and While by v1 control flow, and inlines its calls.
///
/// If `keep` is empty, every node is kept, except those that an earlier conversion generated.
/// Throws Error for a recursive function.
Graph to_v1(const Graph& graph, const std::vector<Name>& keep = {});

struct ExtractOptions {
  /// Values that become placeholders. The placeholder for "node:1" is named "node_1".
  std::vector<Name> inputs = {};
  /// Values that become constants, named likewise. A branch whose predicate can be computed from
  /// them is replaced by the side that it takes.
  std::vector<Feed> constants = {};
};

/// The subgraph that `keep` depends on, cut at the values in `options`, in the same form of control
/// flow. Those values must be outside all loops. Throws Error if the constants rule out a kept
/// node.
Graph extract(const Graph& graph, const std::vector<Name>& keep,
              const ExtractOptions& options = {});

}  // namespace sluice

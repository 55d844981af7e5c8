#pragma once

/// New graphs from old: in the other form of control flow, or cut down to a part.
///
/// The result depends on nothing but the arguments. The names to `keep` are "node" or "node:port";
/// each stays, with its values and effects and with what it needs, and the rest is pruned.

#include <vector>

#include <sluice/executor.h>
#include <sluice/graph.h>

namespace sluice {

/// The graph with If, Case and While in place of its v1 control flow, in its functions too.
///
/// With nothing to keep, it keeps every name outside the loops and branches, but for those that an
/// earlier conversion made up. Keep only what you need: a While or an If runs all of its effects
/// whichever of its results is fetched.
///
/// TensorArrays become lists where they can, and their flows then carry those. A reference variable
/// that is used inside a loop or a branch becomes a resource variable of the same name. An effect
/// inside a branch can be kept, as a target.
///
/// Throws Error, naming a node, for what has no counterpart: a kept value that may be dead, a Merge
/// that does not close a branch, a frame that is not a while loop.
Graph to_functional(const Graph& graph, const std::vector<Name>& keep = {});

/// The graph with v1 control flow in place of If, Case and While, and with its calls inlined.
///
/// With nothing to keep, it keeps every name but those that an earlier conversion made up. Throws
/// Error for a recursive function.
Graph to_v1(const Graph& graph, const std::vector<Name>& keep = {});

struct ExtractOptions {
  /// Values that become placeholders. That for "node:1" is named "node_1".
  std::vector<Name> inputs = {};
  /// Values that become constants, named likewise. A branch whose predicate can be computed from
  /// them is replaced by the side that it takes.
  std::vector<Feed> constants = {};
};

/// The part of the graph that the kept names need, in the same form, once it has been cut at the
/// given values. Those must be outside all loops. Throws Error if a kept node could never run.
Graph extract(const Graph& graph, const std::vector<Name>& keep,
              const ExtractOptions& options = {});

}  // namespace sluice

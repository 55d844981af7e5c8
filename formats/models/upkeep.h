#pragma once

/// The nodes of a model that exist to write its variables: its initialiser, and its training ops.

#include <set>
#include <string>

#include <sluice/graph.h>

namespace sluice {

/// What can be done of a SavedModel's initialiser without feeds, and with the registered ops.
struct Initialiser {
  /// The node that does it. Null if nothing that matters can be done.
  const Node* runnable = nullptr;
  /// The variables that the rest would write.
  std::set<std::string> unset_variables = {};
};

/// If only some parts of `root` can run, a NoOp that waits for those is added to the graph.
Initialiser split_initialiser(Graph& graph, const Node& root);

}  // namespace sluice

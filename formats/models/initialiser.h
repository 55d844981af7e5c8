#pragma once

#include <set>
#include <string>

#include <sluice/graph.h>

#include "formats/models/assets.h"

namespace sluice {

/// The part of a SavedModel's initialiser that needs no feed, no unsupported op and no file but its
/// assets.
struct Initialiser {
  /// All of it, as TensorFlow runs it; null if the model has none.
  const Node* whole = nullptr;
  /// The node that runs that part. Null if the rest is skipped and this part has no effect.
  const Node* runnable = nullptr;
  /// The variables that the skipped part would have written.
  std::set<std::string> unset_variables = {};
};

/// If only some parts of `root` can run, a NoOp that waits for those is added to the graph.
Initialiser split_initialiser(Graph& graph, const Node& root, const Assets& assets);

}  // namespace sluice

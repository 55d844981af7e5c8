#pragma once

/// The nested boxes of a drawing (frames, branches, tasks), and the box of each node. The DOT
/// writer and the web page both start from this, and each does its own layout.

#include <span>
#include <string>
#include <vector>

#include "viewer/scene/phases.h"

namespace sluice {

struct Scene {
  struct Box {
    enum class Kind {
      whole,
      frame,
      branch,  ///< One side of a predicate.
      forward,
      backward,  ///< A gradient, and all that comes after it.
      task,      ///< In a partitioned graph, which has these in place of the last three kinds.
    };

    Kind kind = Kind::whole;
    /// A frame's name, or "p is true".
    std::string label = {};
    int parent = -1;
  };

  struct Place {
    int box = 0;
    Phase phase = Phase::forward;
    /// For a constant that is shown inside its only consumer: that consumer.
    const Node* host = nullptr;
  };

  const Place& operator[](const Node& node) const { return places[node.id()]; }

  /// Each after its parent. The first is the whole, and a frame holds its own Enters and Exits.
  std::vector<Box> boxes = std::vector<Box>(1);
  /// By the nodes' ids.
  std::vector<Place> places;
};

/// No constant among `results` is folded into its consumer. If the frames are malformed, there is
/// only one box.
Scene scene_of(const Graph& graph, std::span<const Value> results);

/// A node's op, but "input" for a function's argument.
std::string shown_op(const Node& node);
/// The value of a Const, in brief; empty for any other node.
std::string shown_constant(const Node& node);

}  // namespace sluice

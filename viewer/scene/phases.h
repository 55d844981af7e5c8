#pragma once

/// Finds which nodes belong to a gradient, from their names and from the attrs in
/// core/graph/annotations.h.

#include <cstdint>
#include <vector>

#include "control_flow/analysis/frames.h"
#include "core/graph/traversal.h"

namespace sluice {

enum class Phase : std::uint8_t {
  forward,
  saving,  ///< Added by a gradient to the forward computation: counters, history.
  backward,
};

/// The phase of each node, by id.
std::vector<Phase> find_phases(const Graph& graph, const Frames& frames, const Uses& uses);

/// The forward Switch whose gradient a b_switch carries; null for any other node.
const Node* forward_switch_of(const Node& node);

}  // namespace sluice

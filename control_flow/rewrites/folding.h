#pragma once

#include <functional>
#include <optional>
#include <unordered_set>

#include <sluice/graph.h>

namespace sluice {

/// The port that a Switch is sure to take, if there is one.
using SwitchDecision = std::function<std::optional<int>(const Node& switch_node)>;

/// Rewires a v1 graph, in place, past the Switches whose ports are known, and past the Merges that
/// then have one input left. Each Switch is asked about after all that comes before it has been
/// folded. Returns the nodes that can no longer run, which are the caller's to prune.
std::unordered_set<const Node*> fold_branches(Graph& graph, const SwitchDecision& decide);

}  // namespace sluice

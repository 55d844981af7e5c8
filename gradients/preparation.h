#pragma once

#include <sluice/nest.h>

namespace sluice {

/// Rewrites, in place, those ancestors of the targets that the sweep cannot take as they are. Every
/// value keeps its results.
///
/// TensorArrays become lists; a ref is read by a node of its own, so that the gradient sees the
/// very value that the forward pass did; and what a loop computes on its way out moves after it.
void prepare_for_sweep(Graph& graph, const Values& targets);

/// Throws Error if values come to the targets by no edge, so that no gradient could follow them.
void check_for_hidden_edges(const Graph& graph, const std::vector<bool>& ancestors);

}  // namespace sluice

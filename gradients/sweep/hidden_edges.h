#pragma once

#include <vector>

#include "gradients/sweep/sweep.h"

namespace sluice {

/// Throws Error if a value may come to the targets by no edge, so that no gradient could follow it:
/// through a stack, a gradient array, or a TensorArray that could not become a list.
void check_for_hidden_edges(const Graph& graph, const std::vector<bool>& ancestors,
                            const SweepRequest& request, const RuleChooser& rules);

}  // namespace sluice

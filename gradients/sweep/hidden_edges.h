#pragma once

#include <vector>

#include "gradients/activity/adjoints.h"

namespace sluice {

/// Throws Error if a value may reach the targets through state, where no gradient can follow it:
/// a stack, a gradient array, or a TensorArray that could not become a list.
void check_for_hidden_edges(const Graph& graph, const std::vector<bool>& ancestors,
                            const SweepRequest& request, const RuleChooser& rules);

}  // namespace sluice

#pragma once

#include <vector>

#include <sluice/graph.h>

namespace sluice {

/// Makes the Exits among the ancestors of `needed` give loop variables, where it can.
///
/// A backward loop undoes only the trips that went round. So an Exit of something computed in the
/// last iteration, as in a do-while loop, becomes a copy of that work after the loop, which starts
/// from the variables' last values. Work with state, branches or loops in it is left where it is.
void move_work_past_exits(Graph& graph, const std::vector<const Node*>& needed);

}  // namespace sluice

#pragma once

#include <vector>

#include <sluice/graph.h>

namespace sluice {

/// Makes the Exits among the ancestors of `needed` give loop variables, where it can.
///
/// A backward loop undoes only the trips that went round. So an Exit of something computed in the
/// last iteration, as in a do-while loop, becomes a copy of that work after the loop, which starts
/// from the variables' last values. If that work holds a stateful op, a branch or another loop, it
/// is left where it is, and a gradient that comes to the Exit is an Error.
void move_work_past_exits(Graph& graph, const std::vector<const Node*>& needed);

}  // namespace sluice

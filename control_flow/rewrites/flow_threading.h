#pragma once

#include <vector>

#include <sluice/graph.h>

namespace sluice {

/// Gives each of these TensorArrays a new flow that passes through its writes in turn and on to its
/// reads, in and out of loops and branches, much as a compiler puts a variable into SSA form.
///
/// That is for arrays whose own flow says too little: one that is ordered by control edges, or
/// whose flow is tiled and gathered, as in a vectorised loop. An element is written once and never
/// after it has been read, so any order that the edges allow gives the same values.
///
/// Only the nodes that are marked in `included` count, or all if that is empty. An array is left
/// alone if its handle has any other use, if a loop's condition writes it, or if a gradient is
/// stopped on its flow. Tells whether any array was changed.
bool thread_flows(Graph& graph, const std::vector<const Node*>& arrays,
                  const std::vector<bool>& included);

}  // namespace sluice

#pragma once

/// Which task runs each node.
///
/// A node goes to the task that its device names, or else to task 0, with these exceptions.
///
/// - Some nodes must be together, and go where the first of them that is placed asks: the two ends
///   of an edge that carries a variable or a container; a loop variable's Enter, header and
///   NextIteration; and all of a frame that is not a Loop, since its nodes may starve.
/// - Nodes that only pass values on or keep them, and are not placed, go with those values.
/// - Feeds, constants and loop constants go to every task that uses them.

#include <map>
#include <string>
#include <vector>

#include "control_flow/analysis/structure.h"
#include "core/graph/function.h"

namespace sluice {

/// The task of each variable, by name. It follows from the whole graph, so that every run agrees.
using Homes = std::map<std::string, int>;

Homes homes_of_variables(const Graph& graph);

/// The tasks of each node of a lowered and pruned function, by id and in order. Results are wanted
/// on task 0. Throws Error if two things must be together, but have different homes.
std::vector<std::vector<int>> tasks_of_nodes(const Function& function, const Structure& structure,
                                             const Homes& homes);

}  // namespace sluice

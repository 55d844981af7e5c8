#pragma once

#include <vector>

#include <sluice/graph.h>

namespace sluice {

/// The targets that train a graph, such as an optimiser's `train`: nodes that no other uses, and
/// that exist to update variables. Savers and initialisers are not among them.
std::vector<const Node*> training_ops(const Graph& graph);

}  // namespace sluice

#pragma once

#include <vector>

#include <sluice/graph.h>

namespace sluice {

bool has_arrays(const Graph& graph);

/// Rewrites TensorArrayV3 ops as TensorList ops, in place, so that each flow carries a list.
///
/// Every other value keeps its name, its type and its results; the nodes that made and carried the
/// handles stay behind, unused. If a reader can see a write that its flow has not been through, the
/// array first gets a new flow; see thread_flows(). It is left as it is if that fails, or if its
/// handle has another use, such as a TensorArrayGradV3.
/// Some runs that an array refuses, such as a second write to one element, succeed with a list.
void rewrite_arrays_as_lists(Graph& graph);

/// Likewise, for the arrays among the ancestors of `needed`. If only nodes that are not needed
/// stand in the way, they keep the array, and the readers that are needed get a list beside it.
void rewrite_arrays_as_lists(Graph& graph, const std::vector<const Node*>& needed);

}  // namespace sluice

#pragma once

/// How a GraphDef holds the values that its variables carry. In a Graph, each is a tensor in an
/// attr of the variable's nodes. In a file it is one Const, which that attr names, and which a NoOp
/// assigns to the variable for TensorFlow's sake.

#include <sluice/graph.h>

#include "sluice_graph.pb.h"

namespace sluice {

/// Moves the values out of the attrs of `message`, which has just been written from `graph`.
void store_initial_values(const Graph& graph, proto::Graph& message);

/// The reverse, for a graph that has just been read: the nodes that were added are left out.
Graph with_initial_values(Graph graph);

}  // namespace sluice

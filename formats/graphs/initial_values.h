#pragma once

/// The initial values of variables that freezing left as variables. In a Graph, each is a tensor in
/// the attr `_initial_value` of the variable's nodes. In a file it is one Const, which that attr
/// names. TensorFlow ignores the attr, so the file also gets a NoOp that assigns all the values.

#include <sluice/graph.h>

#include "sluice_graph.pb.h"

namespace sluice {

/// Moves the values out of the attrs of `message`, which has just been written from `graph`.
void store_initial_values(const Graph& graph, proto::Graph& message);

/// The reverse, for a graph that has just been read: the nodes that were added are left out.
Graph with_initial_values(Graph graph);

}  // namespace sluice

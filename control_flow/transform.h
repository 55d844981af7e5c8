#pragma once

/// What the transforms share that make one graph from another. They work on a Function, whose
/// effects are the nodes to keep.

#include <string>
#include <unordered_map>
#include <vector>

#include <sluice/executor.h>

#include "core/function.h"

namespace sluice {

/// The node that "node" or "node:port" names. Throws Error if there is none.
const Node& node_named(const Graph& graph, const Name& name);

/// A graph without nodes, but with the ops, functions and version of another.
Graph empty_like(const Graph& graph);

/// Copies a function's nodes into `graph`, under their own names unless they are `renamed`, and
/// drops the functions that it then has no use for.
void fill_with_body(Graph& graph, const Function& function,
                    const std::unordered_map<const Node*, std::string>& renamed = {});

}  // namespace sluice

#pragma once

/// Resolves a Name to a value or a node of a graph. Each function throws Error if there is no such
/// node or value, or if the Name was made from one of an unrelated graph.

#include <string>

#include <sluice/executor.h>

namespace sluice {

/// Checks only that the name may be used with the graph.
const std::string& text_in(const Graph& graph, const Name& name);

Value value_named(const Graph& graph, const Name& name);
/// The node that "node" or "node:port" names.
const Node& node_named(const Graph& graph, const Name& name);

}  // namespace sluice

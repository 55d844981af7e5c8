#pragma once

/// Whole graphs, to and from their messages.

#include <sluice/formats.h>

#include "formats/tensors/attr_proto.h"

namespace sluice {

/// Before this version of the format, a Placeholder's empty shape meant an unknown one.
inline constexpr int version_with_scalar_placeholders = 22;

/// Throws Error, naming the node and its function, if the graph is invalid.
Graph read_graph(const proto::Graph& message, const OpRegistry& ops, const LoadOptions& options);

/// The message starts with the graph's nodes, in order.
void write_graph(const Graph& graph, proto::Graph& message);

/// Adds a node that the Graph does not have, and returns its name.
std::string add_node_message(proto::Graph& message, const std::string& name, const std::string& op,
                             const std::vector<std::string>& inputs, const Attrs& attrs = {});

}  // namespace sluice

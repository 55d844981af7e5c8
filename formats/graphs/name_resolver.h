#pragma once

/// Resolves the names by which a file's nodes refer to each other.

#include "formats/graphs/parsed_graph.h"
#include "formats/tensors/attr_proto.h"

namespace sluice {

/// Gives a parsed graph its edges, which are written "node", "node:port" and "^node". Throws
/// Error, naming the node, if a name is missing, malformed or used twice.
void wire_graph(const Repeated<proto::Node>& nodes, ParsedGraph& parsed);

/// Likewise for a function, where they are "arg", "node:output:index" and "^node"; and gives it its
/// results and effects. `callees` has, for each parsed node whose op was a function's name, that
/// function's signature, which names the node's outputs.
void wire_function(const proto::Function& function,
                   const std::map<int, const proto::Signature*>& callees, ParsedGraph& parsed);

}  // namespace sluice

#pragma once

/// Alias analysis of variables: which refs and handles may stand for the same variable, and what is
/// done with them.

#include <cstddef>
#include <vector>

#include <sluice/graph.h>

namespace sluice {

/// Tells whether a value is a ref or a resource handle.
bool is_handle(Value value);
/// Tells whether a node receives an input as a handle. Most ops, given a ref, read its value.
bool takes_handle(const Node& node, std::size_t input);
/// Tells whether a node does nothing with its inputs but forward them, as Switch does.
bool only_passes_on(const Node& node);
/// Tells whether a node changes what its first input refers to. An unknown op is taken to.
bool writes_through_handle(const Node& node);

/// Variables that may alias: their handles can reach the same edge, or the same function argument.
struct AliasClass {
  /// The VarHandleOp and VariableV2 nodes of these variables.
  std::vector<const Node*> variables;
  bool is_written = false;
  /// Whether a handle is used for anything but reading, or may come from an op of another kind.
  bool escapes = false;
};

/// Analyses the nodes that are marked, by id, and the functions that they call. It takes linear
/// time, and is context-insensitive: all calls of a function share its arguments' classes.
std::vector<AliasClass> find_alias_classes(const Graph& graph, const std::vector<bool>& is_marked);

}  // namespace sluice

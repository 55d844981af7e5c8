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

/// Variables whose handles may travel along one edge, or be passed as one function's argument.
struct AliasClass {
  /// Every node that names one of them.
  std::vector<const Node*> variables;
  bool is_written = false;
  /// Whether a handle is put to any use but reading, or may be one that no variable node gave.
  bool escapes = false;
};

/// The classes of the variables among a graph's nodes that are marked, by id, and in the functions
/// that those call. It takes linear time, and so does not tell one call of a function from another.
std::vector<AliasClass> find_alias_classes(const Graph& graph, const std::vector<bool>& is_marked);

}  // namespace sluice

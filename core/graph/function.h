#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/graph/graph_data.h"

namespace sluice {

/// A graph with arguments and results, which If, Case, While and calls name in their attrs. It can
/// be edited until it is added to a Library, and is immutable from then on.
struct Function {
  /// An empty function that will join `graph`.
  Function(std::string name, Graph& graph);
  /// A copy of `original`, to be edited, that will join `graph`. Its nodes keep their ids.
  Function(const Function& original, Graph& graph);

  /// Adds an argument after the others.
  Value add_arg(ValueType type, std::string arg_name = "arg");
  /// Adds arguments with the names and types of another function's.
  void add_args_like(std::span<const Value> others);

  std::string name;
  Graph body;
  std::vector<Value> args;
  std::vector<Value> results;
  /// The nodes that run whenever the function does: a file's control_ret.
  std::vector<const Node*> effects;
};

/// The function of that name. Throws Error if there is none.
const Function& find_function(const Library& library, std::string_view name);

/// The functions that a node may call: If's else and then branches, in that order, which is that of
/// a Switch's ports; Case's branches; While's cond and body; a call's function; none for the rest.
std::vector<FunctionName> callees_of(const Node& node);
/// The reverse: names those functions in the attrs of an op of that role.
Attrs with_callees(Attrs attrs, Role role, const std::vector<FunctionName>& callees);
inline Attrs with_callees(const Node& node, const std::vector<FunctionName>& callees) {
  return with_callees(node.attrs(), role_of(node), callees);
}

/// The inputs of a functional op that it passes to its functions: all but a predicate or an index.
std::span<const Value> args_of(const Node& node);

/// Throws Error, naming the node, if one of its functions is missing or has other types than it.
void check_callees(const Node& node, const Library& library);

/// Tells whether a While's body returns a loop variable unchanged.
bool is_invariant(const Function& body, std::size_t index);

/// The functions that a graph's nodes call, or name in any attr, directly or not.
Library functions_used_by(const Graph& graph);
/// Those of them that a run may call, which leaves out pullbacks.
Library functions_called_by(const Graph& graph);
/// Some nodes of a graph, and then those of all the functions that they may call.
std::vector<const Node*> with_called_nodes(const Graph& graph, std::span<const Node* const> nodes);

/// The nodes of a graph that pass a test, or that may call, at any depth, a function in which some
/// node passes it.
std::vector<const Node*> nodes_containing(const Graph& graph,
                                          const std::function<bool(const Node&)>& passes);

}  // namespace sluice

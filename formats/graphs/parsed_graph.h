#pragma once

/// The nodes of a file's graph or function, with their edges resolved, before they join a Graph.
/// This step is needed because files list nodes in any order, and because the outputs of an unknown
/// op can be inferred only from its consumers.

#include <string>
#include <vector>

#include "core/graph/function.h"

namespace sluice {

/// An output of a parsed node, which is named by its position.
struct ParsedEdge {
  int node = 0;
  int port = 0;
};

struct ParsedNode {
  /// Without inputs, which follow.
  NodeSpec spec;
  /// Null if the op is not registered.
  const Op* op = nullptr;
  std::vector<ParsedEdge> inputs = {};
  std::vector<int> control_inputs = {};
  /// For an unknown op in a function, the names of its outputs.
  std::vector<std::string> port_names = {};
  /// The types of the outputs, if the file gives them.
  std::vector<DType> declared_outputs = {};
};

struct ParsedResult {
  std::string name;
  ParsedEdge source;
  /// Unknown if any will do.
  DType dtype = DType::unknown;
};

struct ParsedGraph {
  /// A function's arguments come first.
  std::vector<ParsedNode> nodes;
  int arg_count = 0;
  std::vector<ParsedResult> results;
  std::vector<int> effects;
};

/// No op has more outputs, so a damaged port's number cannot exhaust memory.
inline constexpr int max_ports = 1 << 16;
/// Attrs are looked up by linear search, so their number is limited.
inline constexpr int max_attrs = 1000;

/// Adds the nodes to an empty graph, each after its inputs, and leaves their shapes unknown. Throws
/// Error, naming a node, if there is a cycle or an edge of the wrong type.
void build_graph(ParsedGraph parsed, Graph& graph);
/// Likewise, and gives the function its arguments, results and effects.
void build_function(ParsedGraph parsed, Function& function);

}  // namespace sluice

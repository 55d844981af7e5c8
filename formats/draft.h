#pragma once

/// The nodes of a file's graph or function, with their edges resolved, before they join a Graph.
/// Files list nodes in any order, and only its consumers tell what an unknown op gives.

#include <map>
#include <string>
#include <vector>

#include "core/function.h"

namespace sluice {

/// An output of a draft node, which is named by its position.
struct DraftEdge {
  int node = 0;
  int port = 0;
};

struct DraftNode {
  /// Without inputs, which follow.
  NodeSpec spec;
  /// Null if the op is not registered.
  const Op* op = nullptr;
  std::vector<DraftEdge> inputs = {};
  std::vector<int> control_inputs = {};
  /// For an unknown op in a function, the names of its outputs.
  std::vector<std::string> port_names = {};
  /// The types of the outputs, if the file gives them.
  std::vector<DType> declared_outputs = {};
};

struct DraftResult {
  std::string name;
  DraftEdge source;
  /// Unknown if any will do.
  DType dtype = DType::unknown;
};

struct Draft {
  /// A function's arguments come first.
  std::vector<DraftNode> nodes;
  int arg_count = 0;
  std::vector<DraftResult> results;
  std::vector<int> effects;
};

/// No op has more outputs, so a damaged port's number cannot exhaust memory.
inline constexpr int max_ports = 1 << 16;
/// A node's attrs are searched one by one.
inline constexpr int max_attrs = 1000;

/// Adds the nodes to an empty graph, each after its inputs, and leaves their shapes unknown. Throws
/// Error, naming a node, if there is a cycle or an edge of the wrong type.
void build_graph(Draft draft, Graph& graph);
/// Likewise, and gives the function its arguments, results and effects.
void build_function(Draft draft, Function& function);

}  // namespace sluice

#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "core/graph/function.h"

namespace sluice {

/// Copies nodes from one graph to another, in topological order, and keeps track of what stands
/// there for each value and node. A transform copies most nodes, and maps the rest to its own.
class Copier {
 public:
  Copier(const Graph& from, Graph& to) : to_(data_of(to)), twins_(from.nodes().size()) {}

  /// From now on `to` stands for `from`, even if the node of `from` is copied.
  void map(Value from, Value to) { replaced_[from] = to; }
  /// From now on control edges from `from` leave `to`, and so do its values that are not mapped.
  void map(const Node& from, const Node& to) { twins_[from.id()] = &to; }

  /// What stands for a value, or for a node as a control input. It must have been copied or mapped.
  Value operator()(Value from) const;
  const Node& operator()(const Node& from) const;
  std::vector<Value> operator()(std::span<const Value> from) const;
  std::vector<const Node*> operator()(std::span<const Node* const> from) const;

  /// Copies a node, perhaps with one more control input. Its back edges wait for
  /// close_back_edges().
  const Node& copy(const Node& node, std::string name, const Node* after = nullptr);
  void close_back_edges();

 private:
  GraphData& to_;
  std::vector<const Node*> twins_;
  std::unordered_map<Value, Value> replaced_;
  std::vector<std::pair<const Node*, const Node*>> open_headers_;
};

/// A graph without nodes, but with the ops, functions and provenance of another.
Graph empty_like(const Graph& graph);

/// The part of `graph` that `results` and `effects` need, as a function that will join `owner`.
///
/// Each of `args` is cut from its node and becomes an argument, of the same type. The node is still
/// copied if another of its ports or a control edge needs it, unless it is a placeholder.
Function extract_function(const Graph& graph, std::span<const Value> args,
                          std::span<const Value> results, std::span<const Node* const> effects,
                          Graph& owner);

/// A function without the nodes that neither its results nor its effects need.
Function pruned(const Function& function, Graph& owner);

}  // namespace sluice

#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "core/graph/function.h"

namespace sluice {

/// New names for some nodes.
using Renaming = std::unordered_map<const Node*, std::string>;

/// Copies a graph with changes. It keeps a map from the source's values and nodes to the target's,
/// through which it translates the inputs of each node that it copies, so nodes must be copied in
/// topological order. A transform copies most nodes, and maps the rest to replacements of its own.
class Copier {
 public:
  Copier(const Graph& from, Graph& to) : to_(&data_of(to)), twins_(from.nodes().size()) {}

  /// Sends later copies to another graph, for a transform that splits one into several.
  void set_target(Graph& to) { to_ = &data_of(to); }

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
  /// Copies those of the nodes that have not been copied or mapped, and closes the back edges.
  void copy_rest(std::span<const Node* const> nodes, const Renaming& renamed = {});
  /// Gives `to` a copy of each argument of the source function.
  void copy_args(const Function& from, Function& to);

 private:
  GraphData* to_;
  std::vector<const Node*> twins_;
  std::unordered_map<Value, Value> replaced_;
  std::vector<std::pair<const Node*, const Node*>> open_headers_;
};

/// A name for a node that a transform adds, changed so that it leaves every name of `source` free.
std::string name_unused_in(const Graph& source, std::string name);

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

/// Copies a function's nodes into `graph`, and drops unused functions from the graph's library.
void fill_with_body(Graph& graph, const Function& function, const Renaming& renamed = {});

}  // namespace sluice

#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>

#include <sluice/error.h>

#include "core/graph/graph_data.h"

namespace sluice {

/// Where Graph::add puts a node: at the top of the graph, or in the loop body, branch or function
/// that is being built.
///
/// A node may take its inputs from any scope around its own. The subclasses say how such a value
/// gets in: through an Enter, a Switch, or a new argument.
class Scope {
 public:
  /// Makes a scope the current one for as long as this lives.
  class Active {
   public:
    explicit Active(Scope& scope)
        : root_(scope.data_->root()), former_(root_.exchange_scope(&scope)) {}
    Active(const Active&) = delete;
    Active& operator=(const Active&) = delete;
    ~Active() { root_.exchange_scope(former_); }

   private:
    GraphData& root_;
    Scope* former_;
  };

  /// The top of a graph or of a function's body, which takes nothing from outside.
  explicit Scope(GraphData& data) : data_(&data) {}
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  virtual ~Scope() = default;

  Graph& graph() const { return data_->graph(); }
  Scope* parent() const { return parent_; }
  /// What the names of its nodes start with: "loop/".
  const std::string& prefix() const { return prefix_; }
  bool owns(const Node& node) const {
    return &node.graph() == &graph() && GraphData::scope_id(node) == id_;
  }

  /// Tells whether a node was made here or in a scope within, other than to bring a value in.
  bool encloses(const Node& node) const {
    return &node.graph() == &graph() && GraphData::scope_id(node) >= id_ &&
           !importers_.contains(&node);
  }
  /// The values of the parent scope that have been brought in, and what stands for each here.
  const std::unordered_map<Value, Value>& imports() const { return captured_values_; }

  /// Adds a node, bringing in whatever it needs from outside.
  virtual const Node& add(NodeSpec spec);
  /// Adds a node that belongs here, with exactly the name and the edges given.
  const Node& place(NodeSpec spec);
  /// Makes a node of the same graph belong here, as an Enter does though it fires outside.
  const Node& adopt(const Node& node);

  /// Adds the scope's pivot now, if it is one that would otherwise be added on first use.
  void add_pivot() {
    NodeSpec without_inputs;
    tie(without_inputs);
  }

  /// The value that stands for `value` here. Throws Error if it is not in a scope around this one.
  virtual Value import(Value value);
  /// The node to wait for here in place of `node`; null if the scope as a whole waits for it.
  virtual const Node* import(const Node& node);

 protected:
  /// A scope inside `parent` whose nodes go to `graph`: the parent's own, or a function's body.
  Scope(Scope& parent, Graph& graph, std::string prefix);

  /// Brings in a value or a node of the parent scope. Each is asked for once.
  virtual Value capture(Value outer) { return outer; }
  virtual const Node* capture(const Node& outer) { return &outer; }
  /// Gives a node a control edge from the scope's pivot, unless its imported inputs already make it
  /// fire only when the scope runs. See pivot_spec().
  virtual void tie(NodeSpec& /*spec*/) {}

 private:
  GraphData* data_;
  Scope* parent_ = nullptr;
  std::string prefix_;
  int id_ = 0;
  int depth_ = 0;
  std::unordered_map<Value, Value> captured_values_;
  std::unordered_map<const Node*, const Node*> captured_nodes_;
  std::unordered_set<const Node*> importers_;
};

/// The Error for using a value outside the loop body or branch that made it.
Error escaped_value();

}  // namespace sluice

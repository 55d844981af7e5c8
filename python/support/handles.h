#pragma once

/// Python's handles on a graph, its nodes and its values.
///
/// In C++ a Value must not outlive its graph, nor be used after the loop body or branch that made
/// it has been built. Here a handle keeps its graph alive, and checks the rest on every use.

#include <cstdint>
#include <memory>
#include <string>
#include <thread>
#include <utility>
#include <variant>
#include <vector>

#include <sluice/ops.h>
#include <sluice/state.h>

#include "support/arrays.h"

namespace sluice::python {

class GraphHandle;

/// Numbers the bodies of a graph in the order in which they are opened. The top level is 0.
using BodyId = std::uint64_t;

class NodeHandle {
 public:
  NodeHandle(std::shared_ptr<GraphHandle> graph, const Node& node, BodyId body)
      : graph_(std::move(graph)), node_(&node), body_(body), name_(node.name()) {}

  /// Throws Error if its body is finished, which may have destroyed the node.
  const Node& get() const;
  GraphHandle& graph() const { return *graph_; }
  const std::string& name() const { return name_; }
  bool is_usable() const;
  bool is(const NodeHandle& other) const {
    return graph_ == other.graph_ && node_ == other.node_ && name_ == other.name_;
  }
  /// A handle on a node that lives as long as this one, such as one of its inputs.
  NodeHandle neighbour(const Node& node) const { return {graph_, node, body_}; }

 private:
  std::shared_ptr<GraphHandle> graph_;
  const Node* node_;
  BodyId body_;
  std::string name_;
};

struct ValueHandle {
  Value get() const { return node.get().output(port); }
  GraphHandle& graph() const { return node.graph(); }

  NodeHandle node;
  int port = 0;
};

using ValueHandles = std::vector<ValueHandle>;
using DependencyHandles = std::vector<std::variant<ValueHandle, NodeHandle>>;

// NOLINTBEGIN(readability-identifier-naming, modernize-*): the macro is nanobind's.
struct ValueLike : nb::object {
  NB_OBJECT_DEFAULT(ValueLike, object, "sluice._core.Value | numpy.typing.ArrayLike", is_anything)
};
// NOLINTEND(readability-identifier-naming, modernize-*)

/// Needs the GIL, which keeps two threads from changing it at once.
class GraphHandle : public std::enable_shared_from_this<GraphHandle> {
 public:
  explicit GraphHandle(Graph graph) : graph_(std::move(graph)) {}

  /// Throws Error if another thread is in the middle of a body.
  Graph& get();
  /// Likewise, but for any thread.
  const Graph& finished();

  /// Handles on what has just been added, which last until the present body is finished.
  NodeHandle wrap(const Node& node);
  ValueHandle wrap(Value value) { return {wrap(value.node()), value.port()}; }
  ValueHandles wrap(const std::vector<Value>& values);
  /// For what is at the top level, whatever is being built.
  NodeHandle wrap_at_top(const Node& node) { return {shared_from_this(), node, 0}; }

  /// These throw Error for a handle of another graph.
  const Node& unwrap(const NodeHandle& node) const;
  Value unwrap(const ValueHandle& value) const { return unwrap(value.node).output(value.port); }
  std::vector<Value> unwrap(const ValueHandles& values) const;
  Dependencies unwrap(const DependencyHandles& dependencies) const;
  /// A Value, or else a constant of whatever type the other operand has.
  Operand operand(nb::handle value);
  /// Those of a binary op. An integer Value beside a float constant becomes float64, as in NumPy.
  std::pair<Operand, Operand> operands(nb::handle x, nb::handle y);
  /// A Value; a list that holds Values, stacked; or else a new constant, as by to_constant().
  Value value(nb::handle value, DType dtype = DType::unknown);
  /// Likewise, where each constant takes the type of the first Value. Without one, they are floats
  /// if any is.
  std::vector<Value> values_of_one_type(const std::vector<ValueLike>& values);

  /// Marks the time for which a Python function builds a loop body, a branch or a pullback.
  class Body {
   public:
    explicit Body(GraphHandle& graph);
    Body(const Body&) = delete;
    Body& operator=(const Body&) = delete;
    ~Body() { graph_.open_bodies_.pop_back(); }

   private:
    GraphHandle& graph_;
  };
  bool is_open(BodyId body) const;

  /// What a model of this graph starts with, and the nodes that it then runs.
  State variables;
  std::vector<std::string> initialisers;

 private:
  Graph graph_;
  std::vector<BodyId> open_bodies_;
  BodyId last_body_ = 0;
  std::thread::id builder_;  // The thread that has opened those.
};

/// Adapts a function of one Value and any plain arguments.
template <class Result, class... Rest>
auto lifted(Result (*op)(Value, Rest...)) {
  return [op](const ValueHandle& x, Rest... rest) {
    return x.graph().wrap(op(x.get(), std::forward<Rest>(rest)...));
  };
}

/// The graph of the first of these that is a Value. Throws Error if none is.
GraphHandle& graph_among(const std::vector<ValueLike>& values);

/// The standard ops, which all graphs share.
const OpRegistry& shared_ops();

}  // namespace sluice::python

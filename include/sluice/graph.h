#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/attr.h>
#include <sluice/tensor.h>

namespace sluice {

class Graph;
class Node;
class OpRegistry;
namespace detail {
class GraphData;
class Op;
}  // namespace detail

/// What is known of a value before the graph runs.
struct ValueType {
  DType dtype = DType::unknown;
  PartialShape shape = {};
  /// Whether this is a reference to a v1 variable, which each consumer reads at the time that it
  /// runs.
  bool is_ref = false;
  /// For a variable's handle or a list, what it holds, as far as that is known.
  DType held_dtype = DType::unknown;
  PartialShape held_shape = {};

  friend bool operator==(const ValueType&, const ValueType&) = default;
};

/// One output of a node. It is a cheap handle, valid for as long as its graph lives.
class Value {
 public:
  /// No value at all: converts to false.
  Value() = default;
  Value(const Node& node, int port) : node_(&node), port_(port) {}

  explicit operator bool() const { return node_ != nullptr; }
  /// The node that gives the value. Throws Error if there is no value.
  const Node& node() const;
  int port() const { return port_; }
  Graph& graph() const;
  /// Gives "node" for port 0, and "node:1" and so on for the others.
  std::string name() const;

  const ValueType& type() const;
  DType dtype() const { return type().dtype; }
  const PartialShape& shape() const { return type().shape; }

  /// Tells whether these are the same output. To compare their elements, use equal().
  friend bool operator==(const Value&, const Value&) = default;

 private:
  const Node* node_ = nullptr;
  int port_ = 0;
};

/// An op with its inputs and attrs. A node belongs to its graph, and its address never changes.
class Node {
 public:
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;

  const std::string& name() const { return name_; }
  /// The name of the op: "MatMul".
  const std::string& op() const;
  const std::string& device() const { return device_; }
  /// The node's position in Graph::nodes().
  int id() const { return id_; }
  Graph& graph() const;

  std::span<const Value> inputs() const { return inputs_; }
  /// Throws Error if there is no such input.
  Value input(int index) const;
  /// The nodes that must run first, though this one takes no value from them.
  std::span<const Node* const> control_inputs() const { return control_inputs_; }

  int output_count() const { return static_cast<int>(outputs_.size()); }
  /// Throws Error if there is no such output.
  Value output(int port = 0) const;
  std::vector<Value> outputs() const;

  /// Every attr, with those left at the op's defaults filled in.
  const Attrs& attrs() const { return *attrs_; }
  /// The value of an attr. Throws Error if it is missing or not a T.
  template <class T>
  const T& attr(std::string_view name) const {
    return attrs_->get<T>(name);
  }

 private:
  friend class Value;
  friend class detail::GraphData;
  Node() = default;

  detail::GraphData* graph_ = nullptr;
  std::shared_ptr<const detail::Op> op_;
  int id_ = 0;
  int scope_ = 0;
  std::string name_, device_;
  std::vector<Value> inputs_;
  std::vector<const Node*> control_inputs_;
  std::vector<ValueType> outputs_;
  std::shared_ptr<const Attrs> attrs_;
};

/// A node to wait for, given as the node itself or as any of its values.
class Dependency {
 public:
  Dependency(const Node& node) : node_(&node) {}
  Dependency(Value value) : node_(&value.node()) {}
  const Node& node() const { return *node_; }

 private:
  const Node* node_;
};

using Dependencies = std::vector<Dependency>;

/// A node to be added to a graph.
struct NodeSpec {
  std::string op;
  std::vector<Value> inputs = {};
  /// Attrs that can be inferred from the inputs, such as T and N, may be left out.
  Attrs attrs = {};
  /// The op's name by default. A name that is taken gets a suffix.
  std::string name = {};
  /// Control inputs.
  Dependencies after = {};
  std::string device = {};
};

/// A dataflow graph, with its functions.
///
/// Nodes can be added but not removed. A move keeps every Value and Node valid; a copy has nodes
/// of its own, with the same names. Any number of threads may read a graph that none is changing.
class Graph {
 public:
  /// An empty graph that may use the given ops; standard_ops() gives the usual ones.
  explicit Graph(const OpRegistry& ops);
  Graph(const Graph& other);
  Graph(Graph&& other) noexcept;
  Graph& operator=(const Graph& other);
  Graph& operator=(Graph&& other) noexcept;
  ~Graph();

  /// Adds a node to the loop body or branch that is being built, or else to the graph itself.
  /// Throws Error, and adds nothing, if the op is not registered or the inputs do not fit it.
  const Node& add(NodeSpec spec);

  /// Adds a value that each run must be fed. By default, as with `{}`, it may have any shape; a
  /// scalar is PartialShape::scalar().
  Value placeholder(std::string name, DType dtype, PartialShape shape = {});
  template <Element T>
  Value placeholder(std::string name, PartialShape shape = {}) {
    return placeholder(std::move(name), dtype_of<T>, std::move(shape));
  }
  Value constant(const Tensor& value, std::string name = {});

  /// The nodes outside functions, in the order in which they were added.
  std::span<const Node* const> nodes() const;
  /// The node of that name, or null.
  const Node* find(std::string_view name) const;
  /// The node of that name. Throws Error, which suggests the nearest name, if there is none.
  const Node& node(std::string_view name) const;
  /// The value named "node" or "node:port". Throws Error if there is none.
  Value value(std::string_view name) const;

  const OpRegistry& ops() const;

 private:
  friend class detail::GraphData;
  std::unique_ptr<detail::GraphData> data_;
};

}  // namespace sluice

template <>
struct std::hash<sluice::Value> {
  std::size_t operator()(const sluice::Value& value) const {
    const sluice::Node* node = value ? &value.node() : nullptr;
    return std::hash<const sluice::Node*>()(node) + static_cast<std::size_t>(value.port());
  }
};

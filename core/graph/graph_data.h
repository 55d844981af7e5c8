#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include <sluice/graph.h>

#include "core/graph/op.h"
#include "core/support/containers.h"

namespace sluice {

struct Function;
class Scope;

/// A graph's functions by name. They never change, so copies of the graph share them.
using Library = std::map<std::string, std::shared_ptr<const Function>, std::less<>>;

namespace detail {

/// Where a graph came from. Its copies, its conversions and its functions share one of these.
struct Provenance {
  bool is_from_file = false;
  /// The version of the format in which the graph was first written; 0 if it was built here.
  int producer_version = 0;
  /// An op and an attr, for each attr that the file spelled out at its default value.
  std::set<std::pair<std::string, std::string>> spelled_defaults = {};
};

/// The implementation of a Graph, with the low-level edits that loaders and transforms need. Unlike
/// Graph::add, these ignore the current Scope, so every input must belong to this same graph.
class GraphData {
 public:
  class Transaction;  // See core/edit/transaction.h.

  GraphData(Graph& graph, const OpRegistry& ops);
  GraphData(const GraphData&) = delete;
  GraphData& operator=(const GraphData&) = delete;
  ~GraphData();

  static GraphData& of(Graph& graph) { return *graph.data_; }
  static const GraphData& of(const Graph& graph) { return *graph.data_; }
  static const Op& op_of(const Node& node) { return *node.op_; }
  Graph& graph() const { return *graph_; }

  // Adding nodes. A name that is taken gets a suffix.

  enum class Shapes { infer, leave_unknown };
  /// Adds a node of a registered op, having checked its inputs. Throws Error, naming it.
  const Node& append(NodeSpec spec, Shapes shapes = Shapes::infer);
  /// Likewise, of an op that is in no registry, so that no file can name it.
  const Node& append(std::shared_ptr<const Op> op, NodeSpec spec, Shapes shapes = Shapes::infer);
  /// Adds a node of an op that is not registered. See Op::unknown for `port_names`.
  const Node& append_unknown(NodeSpec spec, const std::vector<DType>& outputs,
                             std::vector<std::string> port_names = {});
  /// Adds a node with the op, attrs and types of another, which may be in any graph.
  const Node& append_copy(const Node& original, std::string name, std::vector<Value> inputs,
                          std::vector<const Node*> control_inputs);
  /// Adds a copy of one of this graph's nodes, with the same edges and in the same Scope.
  const Node& duplicate(const Node& node, std::string name);
  /// `stem`, or `stem_1`, `stem_2` and so on: a name that no node has yet.
  std::string unique_name(std::string stem);
  /// Likewise, for a loop or a branch: a name that no node, frame or earlier call has had.
  std::string unique_scope_name(const std::string& stem);

  // Changing nodes. Shapes downstream are not inferred again: the caller must keep them true.

  /// Throws Error if the input's type would change.
  void set_input(const Node& node, int index, Value value);
  void set_control_inputs(const Node& node, std::vector<const Node*> control_inputs);
  void add_control_input(const Node& node, const Node& control_input);
  void set_type(Value value, ValueType type);
  void set_output_types(const Node& node, const std::vector<ValueType>& types);
  void set_attr(const Node& node, std::string_view name, Attr value);
  void set_device(const Node& node, std::string device) { edit(node).device_ = std::move(device); }
  /// Gives a node other inputs and attrs, and so perhaps more outputs. Those that it had stay.
  void redefine(const Node& node, std::vector<Value> inputs, Attrs attrs);

  /// Makes a node into one of another op, with the same name, id and control inputs. Its shapes are
  /// left unknown, and the caller must make its consumers fit its new outputs.
  void replace(const Node& node, std::string_view op, std::vector<Value> inputs, Attrs attrs);

  // Functions. While a body is being built, it shares the library of the graph that it will join.

  /// The graph that holds the library: this one, unless it is a body being built.
  GraphData& root() { return outer_ != nullptr ? *outer_ : *this; }
  const Library& library() const { return outer_ != nullptr ? outer_->library_ : library_; }
  void set_library(Library library) { library_ = std::move(library); }
  /// Makes this graph the body of a function that will join `outer`.
  void open_in(GraphData& outer);
  /// Adds a finished function to the library, under its name or a fresh one, which is returned.
  FunctionName add_function(Function function);
  /// Puts a finished function in the library, in place of the one of its name.
  void replace_function(Function function);

  // Scopes; see Scope.

  Scope& current_scope();
  /// Makes `scope` the one that Graph::add adds to, and returns the one that was.
  Scope* exchange_scope(Scope* scope) { return std::exchange(root().current_scope_, scope); }
  /// Gives a device to the new nodes that name none, copies aside. Returns the one that they had.
  std::string exchange_device(std::string device) {
    return std::exchange(root().current_device_, std::move(device));
  }
  int new_scope_id() { return ++last_scope_id_; }
  static int scope_id(const Node& node) { return node.scope_; }
  void set_scope_id(const Node& node, int id) { edit(node).scope_ = id; }

  const std::shared_ptr<const Provenance>& provenance() const { return provenance_; }
  void set_provenance(std::shared_ptr<const Provenance> shared) { provenance_ = std::move(shared); }

 private:
  friend class sluice::Graph;

  struct Delete {
    void operator()(const Node* node) const { delete node; }
  };
  using OwnedNode = std::unique_ptr<Node, Delete>;

  const Node& expect_own(const Node& node) const;
  Node& edit(const Node& node);
  OwnedNode start_node(NodeSpec& spec);
  const Node& insert(OwnedNode node);
  static void define(Node& node, Attrs attrs);

  Graph* graph_;
  OpRegistry ops_;
  std::vector<const Node*> nodes_;  // Owned.
  std::unordered_map<std::string_view, const Node*> by_name_;
  std::unordered_map<std::string, int> last_suffix_;
  std::unordered_set<std::string> scope_names_;
  Library library_;
  GraphData* outer_ = nullptr;
  bool is_finished_body_ = false;
  std::unique_ptr<Scope> top_scope_;
  Scope* current_scope_ = nullptr;
  std::string current_device_;
  int last_scope_id_ = 0;
  std::shared_ptr<const Provenance> provenance_ = std::make_shared<const Provenance>();
  /// Called just before a node changes, while a Transaction is open.
  std::function<void(const Node&)> before_edit_;
};

}  // namespace detail

using detail::GraphData;
using detail::Provenance;

inline GraphData& data_of(Graph& graph) { return GraphData::of(graph); }
inline const GraphData& data_of(const Graph& graph) { return GraphData::of(graph); }
inline const Op& op_of(const Node& node) { return GraphData::op_of(node); }
inline Role role_of(const Node& node) { return op_of(node).role(); }
inline Role role_of(Value value) { return role_of(value.node()); }

std::vector<ValueType> types_of(std::span<const Value> values);

/// A node's attr, or null if it is missing or not a T.
template <class T>
const T* attr_if(const Node& node, std::string_view name) {
  const Attr* attr = node.attrs().find(name);
  return attr != nullptr ? attr->get_if<T>() : nullptr;
}

/// Tells whether a node is an Enter that serves every iteration.
inline bool is_constant_enter(const Node& node) {
  return role_of(node) == Role::enter && node.attr<bool>("is_constant");
}
inline bool is_variable_enter(const Node& node) {
  return role_of(node) == Role::enter && !is_constant_enter(node);
}

/// Tells whether an edge goes from one iteration to the next.
inline bool is_back_edge(const Node& from, const Node& to) {
  return role_of(from) == Role::next_iteration && role_of(to) == Role::merge;
}

/// Tells whether a node is a loop's header: a Merge with a back edge.
bool is_header_merge(const Node& node);

/// Moves a node of one output to a new name, and puts in its place an `op` that takes that output.
void interpose(const Node& node, std::string_view op);

/// Walks back from a value to the one that it is a copy of: to each node's first input, for as long
/// as is_copy(const Node&) holds. The caller says which nodes count, since that depends on whether
/// it cares about liveness, frames, control inputs or gradients as well as the value.
template <class F>
Value look_through(Value value, F is_copy) {
  while (is_copy(value.node())) value = value.node().input(0);
  return value;
}

inline Value through_identities(Value value) {
  return look_through(value, [](const Node& node) { return role_of(node) == Role::identity; });
}

/// Tells whether a node is an Identity or a Switch: its outputs, when live, are its first input.
inline bool is_identity_or_switch(const Node& node) {
  return role_of(node) == Role::identity || role_of(node) == Role::switch_;
}

/// The tensor of the Const that gives `value`, through Identity, Switch and constant Enter; or
/// null.
const Tensor* constant_value(Value value);

}  // namespace sluice

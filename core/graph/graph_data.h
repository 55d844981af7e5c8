#pragma once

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

/// The inside of a Graph, with the edits that loaders and transforms need. Unlike Graph::add, these
/// pay no heed to the scope being built: every input must be of this very graph.
class GraphData {
 public:
  class Transaction;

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
  /// `stem`, or `stem_1`, `stem_2` and so on: a name that no node has yet.
  std::string unique_name(std::string stem);
  /// Likewise, for a loop or a branch: a name that no node, frame or earlier call has had.
  std::string unique_scope_name(const std::string& stem);

  // Changing nodes. What is known of the shapes downstream is the caller's to keep true.

  /// Throws Error if the input's type would change.
  void set_input(const Node& node, int index, Value value);
  void set_control_inputs(const Node& node, std::vector<const Node*> control_inputs);
  void add_control_input(const Node& node, const Node& control_input);
  void set_type(Value value, ValueType type);
  void set_device(const Node& node, std::string device) { edit(node).device_ = std::move(device); }
  /// Gives a node other inputs and attrs, and so perhaps more outputs. Those that it had stay.
  void redefine(const Node& node, std::vector<Value> inputs, Attrs attrs);

  /// Makes a node into one of another op, with the same name, id and control inputs. Its shapes are
  /// left unknown, and its consumers are the caller's to keep in agreement with its new outputs.
  void replace(const Node& node, std::string_view op, std::vector<Value> inputs, Attrs attrs);

  // Functions. A body that is being built stands in for the graph that it will join.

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
  Transaction* transaction_ = nullptr;  // The innermost that is open.
};

}  // namespace detail

using detail::GraphData;
using detail::Provenance;

inline GraphData& data_of(Graph& graph) { return GraphData::of(graph); }
inline const GraphData& data_of(const Graph& graph) { return GraphData::of(graph); }
inline const Op& op_of(const Node& node) { return GraphData::op_of(node); }
inline Role role_of(const Node& node) { return op_of(node).role(); }
inline Role role_of(Value value) { return role_of(value.node()); }

/// Tells whether a node is an Enter that serves every iteration.
inline bool is_constant_enter(const Node& node) {
  return role_of(node) == Role::enter && node.attr<bool>("is_constant");
}

/// Tells whether an edge goes from one iteration to the next.
inline bool is_back_edge(const Node& from, const Node& to) {
  return role_of(from) == Role::next_iteration && role_of(to) == Role::merge;
}

/// Tells whether a node is a loop's header: a Merge with a back edge.
bool is_header_merge(const Node& node);

/// Moves a node of one output to a new name, and puts in its place an `op` that takes that output.
void interpose(const Node& node, std::string_view op);

/// The value that `value` is a copy of, through any number of Identity nodes.
Value through_identities(Value value);

/// The tensor of the Const that gives `value`, through Identity, Switch and constant Enter; or
/// null.
const Tensor* constant_value(Value value);

}  // namespace sluice

#include "core/graph/aliases.h"

#include <map>
#include <unordered_map>
#include <unordered_set>

#include "core/graph/declared_gradient.h"
#include "core/graph/function.h"
#include "core/graph/traversal.h"
#include "core/graph/variable_nodes.h"
#include "core/support/digraph.h"

namespace sluice {
namespace {

/// The ops that freezing can replace by an op on the variable's value.
bool only_reads_variable(const Node& node) {
  const std::string& op = node.op();
  return role_of(node) == Role::ordinary &&
         (op == "ReadVariableOp" || op == "VariableShape" || op == "VarIsInitializedOp" ||
          op == "IsVariableInitialized" || op == "ResourceGather" || op == "ResourceGatherNd");
}

/// Builds an undirected graph that joins the handles which may be equal. Its connected components
/// are the alias classes.
class AliasFinder {
 public:
  AliasFinder(const Graph& graph, const std::vector<bool>& is_marked)
      : library_(data_of(graph).library()) {
    visit_body(graph, is_marked);
    while (!pending_.empty()) {
      const Function& function = *pending_.back();
      pending_.pop_back();
      std::vector<const Node*> roots = sources_of(function.results);
      roots.insert(roots.end(), function.effects.begin(), function.effects.end());
      visit_body(function.body, mark_ancestors(function.body, std::move(roots)));
    }
  }

  std::vector<AliasClass> classes() const {
    const std::vector<int> components =
        strong_components(static_cast<int>(vertices_.size()), edges_);
    std::map<int, AliasClass> found;
    for (const Node* variable : variables_) {
      found[components[vertices_.at(variable->output())]].variables.push_back(variable);
    }
    for (const int vertex : written_) found[components[vertex]].is_written = true;
    for (const int vertex : escaped_) found[components[vertex]].escapes = true;
    std::vector<AliasClass> classes;
    for (auto& [component, members] : found) {
      if (!members.variables.empty()) classes.push_back(std::move(members));
    }
    return classes;
  }

 private:
  int vertex_of(Value value) {
    return vertices_.try_emplace(value, static_cast<int>(vertices_.size())).first->second;
  }

  void unify(Value a, Value b) {
    const int first = vertex_of(a);
    const int second = vertex_of(b);
    edges_.emplace_back(first, second);
    edges_.emplace_back(second, first);
  }

  void visit_body(const Graph& body, const std::vector<bool>& is_marked) {
    for (const Node* node : body.nodes()) {
      if (is_marked[node->id()] && role_of(*node) != Role::argument) visit(*node);
    }
  }

  void visit(const Node& node) {
    if (is_variable(node)) {
      variables_.push_back(&node);
      unify(node.output(), named_.try_emplace(variable_name(node), node.output()).first->second);
    } else if (is_functional(role_of(node))) {
      visit_call(node);
    } else if (only_passes_on(node)) {
      visit_forwarding(node);
    } else if (!only_reads_variable(node)) {
      visit_other(node);
    }
    // A pullback takes the node's inputs, as handles.
    if (has_pullback(node)) note_escaping_inputs(node);
  }

  void visit_forwarding(const Node& node) {
    const bool is_merge = role_of(node) == Role::merge;
    for (int i = 0; i < std::ssize(node.inputs()); ++i) {
      if (!takes_handle(node, i)) continue;
      if (is_merge || node.op() == "IdentityN") {
        unify(node.input(i), node.output(is_merge ? 0 : i));
      } else {
        for (const Value output : node.outputs()) unify(node.input(i), output);
      }
    }
  }

  /// Only resources cross a function's boundary: a ref is read there.
  void unify_resources(std::span<const Value> outer, std::span<const Value> inner) {
    for (std::size_t i = 0; i < std::min(outer.size(), inner.size()); ++i) {
      if (outer[i].dtype() == DType::resource) unify(outer[i], inner[i]);
    }
  }

  void visit_call(const Node& node) {
    const std::vector<Value> outputs = node.outputs();
    if (role_of(node) == Role::while_) unify_resources(outputs, node.inputs());
    const std::vector<FunctionName> callees = callees_of(node);
    for (std::size_t i = 0; i < callees.size(); ++i) {
      const Function& function = find_function(library_, callees[i].name);
      if (seen_.insert(&function).second) pending_.push_back(&function);
      unify_resources(args_of(node), function.args);
      if (role_of(node) != Role::while_ || i > 0) unify_resources(outputs, function.results);
    }
  }

  void visit_other(const Node& node) {
    note_escaping_inputs(node);
    const bool writes = writes_through_handle(node);
    if (writes) written_.push_back(vertex_of(node.input(0)));
    for (const Value output : node.outputs()) {
      if (is_handle(output)) escaped_.push_back(vertex_of(output));
      if (writes && output.type().is_ref) unify(node.input(0), output);
    }
  }

  void note_escaping_inputs(const Node& node) {
    for (int i = 0; i < std::ssize(node.inputs()); ++i) {
      if (takes_handle(node, i)) escaped_.push_back(vertex_of(node.input(i)));
    }
  }

  const Library& library_;
  std::unordered_set<const Function*> seen_;
  std::vector<const Function*> pending_;
  std::unordered_map<Value, int> vertices_;
  Needs edges_;
  std::vector<const Node*> variables_;
  std::unordered_map<std::string, Value> named_;  // The first handle of each variable.
  std::vector<int> written_, escaped_;
};

}  // namespace

bool is_handle(Value value) { return value.type().is_ref || value.dtype() == DType::resource; }

bool takes_handle(const Node& node, std::size_t input) {
  const Value value = node.inputs()[input];
  if (!value.type().is_ref || role_of(node) == Role::unknown) return is_handle(value);
  // No op takes a ref unless its first input is one.
  if (op_of(node).def().inputs[0].find("Ref(") == std::string::npos) return false;
  return role_of(node) == Role::merge ||
         op_of(node).input_types(node.attrs(), node.inputs().size())[input].is_ref;
}

bool only_passes_on(const Node& node) {
  const Role role = role_of(node);
  return role == Role::identity || role == Role::marker || role == Role::switch_ ||
         role == Role::merge || role == Role::enter || role == Role::exit ||
         role == Role::next_iteration || node.op() == "IdentityN";
}

bool writes_through_handle(const Node& node) {
  if (node.inputs().empty() || !takes_handle(node, 0)) return false;
  if (role_of(node) == Role::unknown) return node.op() != "DisableCopyOnRead";
  return role_of(node) == Role::ordinary && op_of(node).def().stateful &&
         !only_reads_variable(node);
}

std::vector<AliasClass> find_alias_classes(const Graph& graph, const std::vector<bool>& is_marked) {
  return AliasFinder(graph, is_marked).classes();
}

}  // namespace sluice

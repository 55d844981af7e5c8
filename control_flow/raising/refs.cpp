/// Rewrites reference variables as resource variables, which can be passed to a function.

#include "control_flow/rewrites/refs.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "control_flow/raising/raising.h"
#include "core/graph/declared_gradient.h"
#include "core/graph/specs.h"
#include "core/graph/traversal.h"
#include "core/graph/variable_nodes.h"
#include "core/support/errors.h"

namespace sluice {
namespace {

bool is_ref(Value value) { return value.type().is_ref; }

bool is_ref_variable(const Node& node) { return is_variable(node) && is_ref(node.output()); }

/// Tells whether a node takes the variable itself, and not its value.
bool wants_ref(const Node& node, int input) {
  // Every op of TensorFlow's that changes a variable takes it first.
  if (role_of(node) == Role::unknown) return input == 0;
  return op_of(node).input_types(node.attrs(), node.inputs().size())[input].is_ref;
}

bool routes(const Node& node) {
  const Role role = role_of(node);
  return role == Role::switch_ || role == Role::enter || role == Role::merge;
}

/// The op that does to a resource what `op` does to a ref.
std::string resource_op_for(const std::string& op) {
  if (op == "IsVariableInitialized") return "VarIsInitializedOp";
  if (op.starts_with("Stack")) return op + "V2";
  return op.starts_with("Assign") ? op + "VariableOp" : "Resource" + op;
}

class RefRewrite {
 public:
  explicit RefRewrite(Graph& graph) : graph_(graph), data_(data_of(graph)), uses_(graph) {}

  void run(Refs which) {
    find_members(which);
    const std::vector<const Node*> originals(graph_.nodes().begin(), graph_.nodes().end());
    for (const Node* node : originals) spell_out_reads(*node);
    const std::vector<const Node*> order = topological_order(graph_);
    for (const Node* node : order) {
      if (members_.contains(node)) add_handles(*node);
    }
    for (const Node* node : order) {
      if (members_.contains(node)) {
        replace(*node);
      } else if (node->op() == "Identity" && handles_.contains(node->input(0))) {
        replace_by_read(*node, handles_.at(node->input(0)));
      }
    }
  }

 private:
  /// Finds the nodes that give or take a ref that is used inside a loop or a branch, and those that
  /// share a ref or a variable with one of them. TensorFlow keeps refs and resources apart, even
  /// under one name.
  void find_members(Refs which) {
    const Structure structure(graph_);
    std::vector<const Node*> seeds;
    std::unordered_map<std::string, std::vector<const Node*>> namesakes;
    for (const Node* node : graph_.nodes()) {
      if (is_ref_variable(*node)) namesakes[variable_name(*node)].push_back(node);
      if (is_ref_variable(*node) && which == Refs::all) seeds.push_back(node);
      const bool is_inside = structure.frames().frame_of(*node) != Frame::root ||
                             structure.firing_guard(*node) != Guard::always;
      for (int i = 0; i < std::ssize(node->inputs()); ++i) {
        if (is_ref(node->input(i)) && (is_inside || (routes(*node) && wants_ref(*node, i)))) {
          seeds.push_back(&node->input(i).node());
        }
      }
    }
    mark_reachable(graph_, std::move(seeds), [&](const Node& node, auto& pending) {
      members_.insert(&node);
      if (is_ref_variable(node)) {
        std::ranges::copy(std::exchange(namesakes[variable_name(node)], {}),
                          std::back_inserter(pending));
      }
      for (int i = 0; i < std::ssize(node.inputs()); ++i) {
        if (is_ref(node.input(i)) && wants_ref(node, i)) pending.push_back(&node.input(i).node());
      }
      for (const auto [user, input] : uses_.of(node)) {
        if (input != Use::control && is_ref(user->input(input)) && wants_ref(*user, input)) {
          pending.push_back(user);
        }
      }
    });
  }

  static bool changes_variable(const Node& node) {
    return !node.inputs().empty() && !node.op().starts_with("Ref");
  }

  std::vector<Value> inputs_with_handles(const Node& node) const {
    return map_to_vector(node.inputs(),
                         [&](Value input) { return find_or(handles_, input, input); });
  }

  /// Notes the handle that stands for each ref that a node gives. Most nodes will give it in place
  /// of the ref; after an update, it is a copy that waits for the update.
  void add_handles(const Node& node) {
    if (!is_variable(node) && !node.op().starts_with("Ref") &&
        graph_.ops().find(resource_op_for(node.op())) == nullptr) {
      throw error_at(node,
                     "its reference variable must become a resource, to be used in a function or "
                     "a SavedModel, but Sluice has no {} for resources",
                     node.op())
          .with_fix("leave this node out of those that are kept, or use resource variables");
    }
    for (const Value output : node.outputs()) {
      if (!is_ref(output)) continue;
      const ValueType type{
          .dtype = DType::resource, .shape = Shape{}, .held_dtype = output.dtype()};
      const Value handle = changes_variable(node) ? handle_after(node) : output;
      data_.set_type(handle, type);
      handles_.emplace(output, handle);
    }
  }

  /// A gradient passes from an update's ref to its inputs, but not through a write to a resource.
  /// So the copy of the handle takes the same inputs, and declares the update's rule.
  Value handle_after(const Node& update) {
    NodeSpec spec{"Identity", {handles_.at(update.input(0))}, {}, update.name() + "/handle"};
    if (is_floating(update.output().dtype())) {
      const std::string* rule = declared_rule(update);
      spec.op = "IdentityN";
      spec.inputs = inputs_with_handles(update);
      spec.attrs.set(declared_rule_attr, rule != nullptr ? *rule : update.op());
    }
    return data_.append(std::move(spec)).output();
  }

  /// Has an Identity read each ref that is about to become a handle, or to be passed to a function.
  void spell_out_reads(const Node& node) {
    const auto is_member = [&](Value input) {
      return is_ref(input) && members_.contains(&input.node());
    };
    if (role_of(node) == Role::unknown) {
      for (int i = 1; i < std::ssize(node.inputs()); ++i) {
        if (!is_member(node.input(i))) continue;
        data_.set_input(node, i, read_ref(node.input(i), node.name(), controls_of(node)));
      }
    } else if (routes(node) || std::ranges::any_of(node.inputs(), is_member)) {
      read_refs_for(node);
    }
  }

  void replace_by_read(const Node& node, Value handle) {
    data_.replace(node, "ReadVariableOp", {handle}, {{"dtype", handle.type().held_dtype}});
  }

  void replace(const Node& node) {
    if (changes_variable(node)) return replace_update(node);
    const ValueType type = node.output().type();
    Attrs attrs = node.attrs();
    if (node.op() == "Stack") {
      const Node& no_limit =
          data_.append(constant_spec(-1, node.name() + "/max_size", controls_of(node)));
      data_.replace(node, "StackV2", {no_limit.output()}, std::move(attrs));
    } else if (node.inputs().empty()) {
      if (node.attr<std::string>("shared_name").empty()) attrs.set("shared_name", node.name());
      data_.replace(node, "VarHandleOp", {}, std::move(attrs));
    } else {
      attrs.set("T", DType::resource);
      data_.replace(node, node.op().substr(std::string_view("Ref").size()),
                    inputs_with_handles(node), std::move(attrs));
    }
    for (const Value output : node.outputs()) {
      if (handles_.contains(output)) data_.set_type(output, type);
    }
  }

  /// An op that gave the ref back keeps its name, and gives the value that it leaves.
  void replace_update(const Node& node) {
    NodeSpec spec{resource_op_for(node.op()), inputs_with_handles(node)};
    if (node.op().starts_with("Apply") || node.op().starts_with("Stack")) spec.attrs = node.attrs();
    const auto handle = handles_.find({node, 0});
    if (handle == handles_.end()) return data_.replace(node, spec.op, spec.inputs, spec.attrs);
    spec.name = node.name() + "/update";
    spec.after = controls_of(node);
    data_.add_control_input(handle->second.node(), data_.append(std::move(spec)));
    data_.set_control_inputs(node, {});
    replace_by_read(node, handle->second);
  }

  Graph& graph_;
  GraphData& data_;
  Uses uses_;
  std::unordered_set<const Node*> members_;
  std::unordered_map<Value, Value> handles_;  // By ref.
};

}  // namespace

void rewrite_refs_as_resources(Graph& graph, Refs which) {
  const auto gives_ref = [](const Node* node) {
    return node->output_count() > 0 && is_ref(node->output());
  };
  if (std::ranges::any_of(graph.nodes(), gives_ref)) RefRewrite(graph).run(which);
}

}  // namespace sluice

#include "analysis/specialising.h"

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <unordered_map>

#include <sluice/executor.h>

#include "control_flow/rewrites/folding.h"
#include "core/edit/copier.h"
#include "core/graph/declared_gradient.h"
#include "core/graph/specs.h"
#include "core/support/errors.h"
#include "executor/runtime/operation.h"

namespace sluice {
namespace {

/// Constants or arguments whose values follow from what the user has set.
using SetValues = std::unordered_map<const Node*, Tensor>;
using DeadNodes = std::unordered_set<const Node*>;

/// Constant propagation, on demand, from the constants that the user has set.
class KnownValues {
 public:
  KnownValues(const Graph& graph, const SetValues& set) : graph_(graph) {
    for (const auto& [node, value] : set) facts_[node] = {{value}, true};
  }

  /// A value's tensor, if it is known and depends on what has been set; otherwise null.
  const Tensor* find(Value value) {
    const Facts& facts = facts_of(value.node());
    return facts.outputs.empty() || !facts.depends_on_set ? nullptr : &facts.outputs[value.port()];
  }

  /// Which of `count` sides a bool or an index chooses, if it is known.
  std::optional<int> side_chosen_by(Value chooser, int count) {
    const Tensor* value = find(chooser);
    if (value == nullptr || value->rank() != 0) return std::nullopt;
    return side_taken(*value, count);
  }

 private:
  struct Facts {
    /// None if they are not known.
    std::vector<Tensor> outputs = {};
    bool depends_on_set = false;
  };

  static bool is_function_of_inputs(const Node& node) {
    const Role role = role_of(node);
    // A PlaceholderWithDefault is still to be fed, and a LoopCond belongs to its loop.
    return role == Role::constant || role == Role::identity || is_constant_enter(node) ||
           (role == Role::marker && node.op() != "PlaceholderWithDefault") ||
           (role == Role::ordinary && !op_of(node).def().stateful);
  }

  const Facts& facts_of(const Node& wanted) {
    for (std::vector<const Node*> pending = {&wanted}; !pending.empty();) {
      const Node& node = *pending.back();
      if (!is_function_of_inputs(node)) facts_.try_emplace(&node);
      const std::size_t count = pending.size();
      if (!facts_.contains(&node)) {
        for (const Value input : node.inputs()) {
          if (!facts_.contains(&input.node())) pending.push_back(&input.node());
        }
        if (pending.size() > count) continue;
        facts_.emplace(&node, evaluate(node));
      }
      pending.pop_back();
    }
    return facts_.at(&wanted);
  }

  Facts evaluate(const Node& node) const {
    Facts facts;
    for (const Value input : node.inputs()) {
      const Facts& given = facts_.at(&input.node());
      if (given.outputs.empty()) return {};
      facts.outputs.push_back(given.outputs[input.port()]);
      facts.depends_on_set |= given.depends_on_set;
    }
    if (role_of(node) != Role::ordinary && role_of(node) != Role::constant) return facts;
    Graph one(graph_.ops());
    std::vector<Value> inputs;
    std::vector<Feed> feeds;
    for (Tensor& tensor : facts.outputs) {
      inputs.push_back(one.placeholder("input", tensor.dtype()));
      feeds.push_back({inputs.back(), std::move(tensor)});
    }
    const std::vector<Value> outputs =
        data_of(one).append_copy(node, node.name(), inputs, {}).outputs();
    try {
      facts.outputs = Executor(one, {.threads = 1}).run(feeds, {outputs.begin(), outputs.end()});
    } catch (const Error&) {
      return {};  // It is a fault only if the node runs, and then the run will report it.
    }
    return facts;
  }

  const Graph& graph_;
  std::unordered_map<const Node*, Facts> facts_;
};

class Specialiser {
 public:
  explicit Specialiser(Graph& top) : top_(top) {}

  std::optional<DeadNodes> fold(Graph& body, const SetValues& set) {
    KnownValues known(body, set);
    bool has_folded = false;
    DeadNodes dead = fold_branches(body, [&](const Node& node) {
      const std::optional<int> side = known.side_chosen_by(node.input(1), node.output_count());
      has_folded |= side.has_value();
      return side;
    });
    for (const Node* node : body.nodes()) {
      if (!is_functional(role_of(*node)) || dead.contains(node)) continue;
      has_folded |= call_chosen_branch(*node, known);
      has_folded |= fold_callees(*node, known);
    }
    return has_folded ? std::optional(std::move(dead)) : std::nullopt;
  }

 private:
  /// The value of each argument; without one where it is not known.
  using Arguments = std::vector<Tensor>;

  static bool call_chosen_branch(const Node& node, KnownValues& known) {
    const bool chooses = role_of(node) == Role::case_ ||
                         (role_of(node) == Role::if_ && node.input(0).dtype() == DType::boolean);
    // A gradient function that the node names expects all of its inputs.
    if (!chooses || has_pullback(node)) return false;
    const Value chooser = node.input(0);
    const std::vector<FunctionName> branches = callees_of(node);
    const std::optional<int> side =
        known.side_chosen_by(chooser, static_cast<int>(branches.size()));
    if (!side) return false;
    GraphData& data = data_of(node.graph());
    data.replace(node, op_of(node).def().stateful ? "StatefulPartitionedCall" : "PartitionedCall",
                 {args_of(node).begin(), args_of(node).end()},
                 {{"f", branches[*side]}, {"Tout", node.attr<std::vector<DType>>("Tout")}});
    // The choice is known, but inside v1 control flow it may still be dead.
    if (role_of(chooser) != Role::argument) data.add_control_input(node, chooser.node());
    return true;
  }

  bool fold_callees(const Node& node, KnownValues& known) {
    std::vector<FunctionName> callees = callees_of(node);
    const Function* loop_body = role_of(node) == Role::while_ ? &function(callees[1]) : nullptr;
    Arguments args;
    for (const Value arg : args_of(node)) {
      const bool varies = loop_body != nullptr && !is_invariant(*loop_body, args.size());
      // Copies are told apart by their arguments' text, which for a list is only a summary.
      const Tensor* value = varies || arg.dtype() == DType::variant ? nullptr : known.find(arg);
      args.push_back(value != nullptr ? *value : Tensor());
    }
    if (std::ranges::none_of(args, std::mem_fn(&Tensor::has_value))) return false;
    bool has_folded = false;
    for (FunctionName& callee : callees) {
      const FunctionName copy = copy_for(callee, args);
      has_folded |= copy.name != callee.name;
      callee = copy;
    }
    if (!has_folded) return false;
    data_of(node.graph()).redefine(node, inputs_of(node), with_callees(node, callees));
    return true;
  }

  /// The function to call with these arguments. A recursive call keeps the original.
  FunctionName copy_for(const FunctionName& original, const Arguments& args) {
    std::vector<std::string> key = {original.name};
    for (const Tensor& arg : args) key.push_back(describe(arg) + to_string(arg, arg.size()));
    if (const auto found = copies_.find(key); found != copies_.end()) return found->second;
    if (!open_.insert(original.name).second) return original;
    if (std::ssize(open_) > max_nesting) throw too_deeply_nested();
    const FunctionName copy = folded_copy(original, args);
    open_.erase(original.name);
    return copies_[key] = copy;
  }

  FunctionName folded_copy(const FunctionName& original, const Arguments& args) {
    Function copy(function(original), top_);
    SetValues set;
    for (std::size_t i = 0; i < args.size(); ++i) {
      if (args[i].has_value()) set.emplace(&copy.args[i].node(), args[i]);
    }
    const std::optional<DeadNodes> dead = fold(copy.body, set);
    const auto is_dead = [&](Value result) { return dead->contains(&result.node()); };
    if (!dead || std::ranges::any_of(copy.results, is_dead)) return original;
    std::erase_if(copy.effects, [&](const Node* effect) { return dead->contains(effect); });
    return data_of(top_).add_function(pruned(copy, top_));
  }

  const Function& function(const FunctionName& name) const {
    return find_function(data_of(top_).library(), name.name);
  }

  Graph& top_;
  std::map<std::vector<std::string>, FunctionName> copies_;  // By the original and the arguments.
  std::set<std::string> open_;
};

}  // namespace

std::optional<std::unordered_set<const Node*>> specialise(
    Graph& graph, const std::vector<std::string>& constants) {
  SetValues set;
  for (const std::string& name : constants) {
    if (const Node* node = graph.find(name)) set.emplace(node, node->attr<Tensor>("value"));
  }
  return Specialiser(graph).fold(graph, set);
}

}  // namespace sluice

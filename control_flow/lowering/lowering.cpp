/// Emits the v1 nodes for each If, Case, While and call. The Inliner copies their functions.

#include "control_flow/lowering/lowering.h"

#include <map>
#include <optional>

#include "control_flow/build/builders.h"
#include "control_flow/build/loop_variable.h"
#include "control_flow/lowering/inliner.h"
#include "core/edit/copier.h"
#include "core/graph/declared_gradient.h"
#include "core/graph/specs.h"
#include "core/graph/traversal.h"
#include "core/support/errors.h"

namespace sluice {
namespace {

/// The first loop variable that changes and that the condition reads; else the first that changes.
/// It is the one that pruning can never drop, so tying the loop to it keeps no other alive.
std::optional<std::size_t> leading_variable(const Function& cond, const Function& body) {
  const std::vector<bool> read = mark_ancestors(cond.body, {&cond.results[0].node()});
  std::optional<std::size_t> leader;
  for (std::size_t i = 0; i < body.args.size(); ++i) {
    if (is_invariant(body, i)) continue;
    if (read[cond.args[i].node().id()]) return i;
    if (!leader) leader = i;
  }
  return leader;
}

/// The lowering of one op.
class OpLowering {
 public:
  static Inliner::Outcome lower(Inliner& inliner, const Inliner::Caller& caller) {
    OpLowering op(inliner, caller);
    const Role role = role_of(caller.node);
    if (role == Role::while_) return op.lower_loop();
    return role == Role::call ? op.lower_call() : op.lower_branches();
  }

  /// Likewise, but the results pass through an IdentityN that takes over the op's pullback.
  static Inliner::Outcome lower_with_gradient(Inliner& inliner, const Inliner::Caller& caller) {
    const Node& node = caller.node;
    if (declared_rule(node) != nullptr && !has_pullback(node)) {
      throw error_at(node, "it declares the gradient rule '{}', which inlining would lose",
                     *declared_rule(node))
          .with_fix("differentiate the graph before converting it");
    }
    Inliner::Outcome outcome = lower(inliner, caller);
    if (has_pullback(node)) OpLowering(inliner, caller).pass_through_pullback(outcome.results);
    return outcome;
  }

 private:
  using Argument = Inliner::Argument;
  using Nodes = Inliner::Nodes;
  using Outcome = Inliner::Outcome;
  using CallSite = Inliner::CallSite;

  OpLowering(Inliner& inliner, const Inliner::Caller& caller)
      : inliner_(inliner), caller_(caller) {}

  const Function& callee(std::size_t index) const { return inliner_.callee(caller_, index); }

  // The new nodes are named after the op.
  const Node& add(NodeSpec spec, const Nodes& controls = {}) {
    spec.name = caller_.name + "/" + (spec.name.empty() ? spec.op : spec.name);
    for (const Node* control : controls) spec.after.emplace_back(*control);
    return inliner_.add(std::move(spec));
  }
  Value gated(const std::string& name, Value value, const Nodes& controls) {
    return inliner_.gated(caller_.name + "/" + name, value, controls);
  }

  void pass_through_pullback(std::vector<Value>& results) {
    const auto count = static_cast<int>(results.size());
    PullbackCall pullback = pullback_of(caller_.node, inliner_.graph());
    for (PullbackCall::Arg& arg : pullback.args) {
      if (arg.kind == PullbackCall::Arg::Kind::input) arg.index += count;
    }
    for (int& input : pullback.results) input += count;
    // TensorFlow knows no rule of this name, so it refuses, where it would ignore the pullback.
    Attrs attrs = {{std::string(declared_rule_attr), pullback.function.name}};
    set_pullback(attrs, pullback);
    for (const Argument& input : caller_.inputs) results.push_back(input.value);
    results = add({"IdentityN", results, std::move(attrs), "pullback"}).outputs();
    results.resize(count);
  }

  Outcome lower_call() {
    CallSite site{caller_.name + "/", caller_.inputs, caller_.pivot};
    if (!caller_.controls.empty()) {
      site.pivot = &add({.op = "NoOp", .name = "pivot"}, caller_.controls_for());
      for (Argument& arg : site.args) arg.is_loose = true;
    }
    Outcome outcome = inliner_.inline_body(callee(0), site);
    Nodes all = outcome.effects;
    if (site.pivot != nullptr) all.push_back(site.pivot);
    for (Value& result : outcome.results) {
      result = gated("output", result, outcome.effects);
      all.push_back(&result.node());
    }
    return {outcome.results, {&add({.op = "NoOp", .name = "done"}, all)}};
  }

  Outcome lower_branches() {
    const bool is_if = role_of(caller_.node) == Role::if_;
    const auto sides = static_cast<int>(callees_of(caller_.node).size());
    Value selector = caller_.inputs[0].value;
    if (is_if) selector = inliner_.as_predicate(caller_.name, selector);
    selector = gated("selector", selector, caller_.controls_for(caller_.inputs[0].is_loose));
    const auto route = [&](Value value) {
      return &add(switch_spec(value, selector, sides, "Switch"));
    };
    const Node* pivots = route(selector);
    const Nodes switches = map_to_vector(std::span(caller_.inputs).subspan(1),
                                         [&](const Argument& arg) { return route(arg.value); });

    std::vector<std::vector<Value>> results(caller_.node.output_count());
    std::vector<Value> taken;
    Nodes effects;
    for (int side = 0; side < sides; ++side) {
      CallSite site{caller_.name + "/" + side_name(selector.dtype(), side) + "/", {}};
      site.pivot =
          &add(pivot_spec(pivots->output(side), side_name(selector.dtype(), side) + "/pivot"));
      for (const Node* routed : switches) site.args.push_back({routed->output(side)});
      const Outcome branch = inliner_.inline_body(callee(side), site);
      for (std::size_t i = 0; i < results.size(); ++i) results[i].push_back(branch.results[i]);
      effects.insert(effects.end(), branch.effects.begin(), branch.effects.end());
      taken.push_back(site.pivot->output());
    }
    // A Merge waits for the effects of the branch that ran, and ignores the others' dead tokens.
    Outcome outcome;
    Nodes all = effects;
    for (std::vector<Value>& alternatives : results) {
      all.push_back(&add({"Merge", std::move(alternatives)}, effects));
      outcome.results.push_back(all.back()->output());
    }
    outcome.effects = {&add({"Merge", std::move(taken), {}, "done"}, all)};
    return outcome;
  }

  /// The variables of a loop that is being lowered, by position. An invariant has none, since it
  /// becomes a loop constant.
  using Variables = std::map<std::size_t, LoopVariable>;

  /// Enters every input, as an argument for the condition. If none changes, one more variable is
  /// added, for the loop to turn on.
  Variables enter_variables(bool needs_leader, std::vector<Argument>& args) {
    const std::string frame = inliner_.fresh_frame(caller_.name);
    const auto limit = caller_.node.attr<std::int64_t>("parallel_iterations");
    const LoopVariable::Emit emit = [this](NodeSpec spec) -> const Node& {
      spec.name.clear();
      return add(std::move(spec));
    };
    Variables variables;
    const auto enter = [&](const Argument& input, bool is_constant) {
      Value value = add(enter_spec(input.value, frame, limit, is_constant, {}),
                        caller_.controls_for(input.is_loose))
                        .output();
      if (!is_constant)
        value = variables.try_emplace(args.size(), value, "", emit).first->second.in_condition();
      args.push_back({value, is_constant});
    };
    const Function& body = callee(1);
    for (std::size_t i = 0; i < body.args.size(); ++i)
      enter(caller_.inputs[i], is_invariant(body, i));
    if (needs_leader)
      enter({add(constant_spec(true, "token"), caller_.controls_for()).output()}, false);
    return variables;
  }

  Outcome lower_loop() {
    const std::optional<std::size_t> found = leading_variable(callee(0), callee(1));
    CallSite test{caller_.name + "/cond/", {}};
    Variables variables = enter_variables(!found, test.args);
    const LoopVariable& leader = variables.at(found.value_or(caller_.inputs.size()));

    test.pivot = &leader.header();
    const Outcome tested = inliner_.inline_body(callee(0), test);
    const Value predicate = inliner_.as_predicate(caller_.name, tested.results[0]);
    const Value goes_on = add({"LoopCond", {predicate}}, tested.effects).output();

    CallSite step{caller_.name + "/body/", test.args};
    for (auto& [position, variable] : variables) {
      variable.add_switch(goes_on);
      step.args[position].value = variable.in_body();
    }
    step.pivot = &add(pivot_spec(leader.in_body(), "pivot"));
    Outcome stepped = inliner_.inline_body(callee(1), step);
    if (!found) stepped.results.push_back(step.pivot->output());
    const bool has_effects = !tested.effects.empty() || !stepped.effects.empty();
    return close_loop(variables, stepped, has_effects ? &leader : nullptr);
  }

  /// Adds the back edges and the Exits. Invariants go past the loop, but if it has effects they
  /// wait for the Exit of `last`, so that a variable read afterwards has been written.
  Outcome close_loop(const Variables& variables, const Outcome& stepped, const LoopVariable* last) {
    std::vector<Value> results(stepped.results.size());
    Nodes exits;
    Nodes finished;
    for (const auto& [position, variable] : variables) {
      variable.close(stepped.results[position], dependencies_on(stepped.effects));
      results[position] = variable.exit();
      exits.push_back(&results[position].node());
      if (&variable == last) finished = {exits.back()};
    }
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (results[i]) continue;
      const Argument& input = caller_.inputs[i];
      results[i] = gated("output", input.value,
                         last != nullptr ? finished : caller_.controls_for(input.is_loose));
      exits.push_back(&results[i].node());
    }
    return {results, {&add({.op = "NoOp", .name = "done"}, exits)}};
  }

  Inliner& inliner_;
  const Inliner::Caller& caller_;
};

}  // namespace

Function lowered(const Function& function, Graph& owner, DeclaredGradients gradients) {
  const Inliner::LowerOp lower =
      gradients == DeclaredGradients::kept ? OpLowering::lower_with_gradient : OpLowering::lower;
  return pruned(Inliner(function, owner, lower).run(), owner);
}

}  // namespace sluice

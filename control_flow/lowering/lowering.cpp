/// What If, Case, While and calls become in the v1 form.

#include "control_flow/lowering/lowering.h"

#include <optional>

#include "control_flow/build/builders.h"
#include "control_flow/lowering/inliner.h"
#include "core/edit/copier.h"
#include "core/graph/declared_gradient.h"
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
  using GuardedBuilder = Inliner::GuardedBuilder;

  OpLowering(Inliner& inliner, const Inliner::Caller& caller)
      : inliner_(inliner), caller_(caller) {}

  // The new nodes are named after the op.
  const Node& add(const std::string& name, const char* op, std::vector<Value> inputs,
                  const Nodes& controls = {}, Attrs attrs = {}) {
    return inliner_.add(caller_.name + "/" + name, op, std::move(inputs), controls,
                        std::move(attrs));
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
    results = add("pullback", "IdentityN", results, {}, std::move(attrs)).outputs();
    results.resize(count);
  }

  Outcome lower_call() {
    GuardedBuilder builder{caller_.name + "/", caller_.inputs, caller_.pivot};
    if (!caller_.controls.empty()) {
      builder.pivot = &add("pivot", "NoOp", {}, caller_.controls_for());
      for (Argument& arg : builder.args) arg.is_loose = true;
    }
    Outcome outcome = inliner_.inline_callee(caller_, 0, builder);
    Nodes all = outcome.effects;
    if (builder.pivot != nullptr) all.push_back(builder.pivot);
    for (Value& result : outcome.results) {
      result = gated("output", result, outcome.effects);
      all.push_back(&result.node());
    }
    return {outcome.results, {&add("done", "NoOp", {}, all)}};
  }

  Outcome lower_branches() {
    const bool is_if = role_of(caller_.node) == Role::if_;
    const std::size_t sides = callees_of(caller_.node).size();
    Value selector = caller_.inputs[0].value;
    if (is_if) selector = inliner_.as_predicate(caller_.name, selector);
    selector = gated("selector", selector, caller_.controls_for(caller_.inputs[0].is_loose));
    const Attrs ports = is_if ? Attrs() : Attrs{{"num_outs", sides}};
    const auto route = [&](Value value) {
      return &add("Switch", is_if ? "Switch" : "_SwitchN", {value, selector}, {}, ports);
    };
    const Node* pivots = route(selector);
    Nodes switches;
    for (const Argument& arg : std::span(caller_.inputs).subspan(1))
      switches.push_back(route(arg.value));

    std::vector<std::vector<Value>> results(caller_.node.output_count());
    std::vector<Value> taken;
    Nodes effects;
    for (int side = 0; side < static_cast<int>(sides); ++side) {
      GuardedBuilder builder{caller_.name + "/" + side_name(selector.dtype(), side) + "/", {}};
      builder.pivot =
          &add(side_name(selector.dtype(), side) + "/pivot", "Identity", {pivots->output(side)});
      for (const Node* routed : switches) builder.args.push_back({routed->output(side)});
      const Outcome branch = inliner_.inline_callee(caller_, side, builder);
      for (std::size_t i = 0; i < results.size(); ++i) results[i].push_back(branch.results[i]);
      effects.insert(effects.end(), branch.effects.begin(), branch.effects.end());
      taken.push_back(builder.pivot->output());
    }
    // A Merge waits for the effects of the branch that ran, and ignores the others' dead tokens.
    Outcome outcome;
    Nodes all = effects;
    for (std::vector<Value>& alternatives : results) {
      all.push_back(&add("Merge", "Merge", std::move(alternatives), effects));
      outcome.results.push_back(all.back()->output());
    }
    outcome.effects = {&add("done", "Merge", std::move(taken), all)};
    return outcome;
  }

  /// One variable of a loop that is being lowered. An invariant has only its Enter.
  struct LoopVariable {
    const Node *enter = nullptr, *merge = nullptr, *route = nullptr;
  };

  LoopVariable enter_loop(const std::string& frame, const Argument& input, bool is_constant) {
    LoopVariable variable;
    variable.enter =
        &add("Enter", "Enter", {input.value}, caller_.controls_for(input.is_loose),
             {{"frame_name", frame},
              {"is_constant", is_constant},
              {"parallel_iterations", caller_.node.attr<std::int64_t>("parallel_iterations")}});
    const Value entered = variable.enter->output();
    if (!is_constant) variable.merge = &add("Merge", "Merge", {entered, entered});
    return variable;
  }

  /// Enters every input. If none changes, one more variable is added, for the loop to turn on.
  std::vector<LoopVariable> enter_variables(bool needs_leader) {
    const std::string frame = inliner_.fresh_frame(caller_.name);
    const Function& body = inliner_.callee(caller_, 1);
    std::vector<LoopVariable> variables;
    variables.reserve(caller_.inputs.size() + 1);
    for (std::size_t i = 0; i < caller_.inputs.size(); ++i) {
      variables.push_back(enter_loop(frame, caller_.inputs[i], is_invariant(body, i)));
    }
    if (needs_leader) {
      const Node& token = add("token", "Const", {}, caller_.controls_for(),
                              {{"dtype", DType::boolean}, {"value", Tensor(true)}});
      variables.push_back(enter_loop(frame, {token.output()}, false));
    }
    return variables;
  }

  Outcome lower_loop() {
    const std::optional<std::size_t> found =
        leading_variable(inliner_.callee(caller_, 0), inliner_.callee(caller_, 1));
    std::vector<LoopVariable> variables = enter_variables(!found);
    const LoopVariable& leader = variables[found.value_or(caller_.inputs.size())];

    GuardedBuilder test{caller_.name + "/cond/", {}, leader.merge};
    for (const LoopVariable& variable : variables) {
      const bool is_constant = variable.merge == nullptr;
      test.args.push_back({(is_constant ? variable.enter : variable.merge)->output(), is_constant});
    }
    const Outcome tested = inliner_.inline_callee(caller_, 0, test);
    const Value goes_on =
        add("LoopCond", "LoopCond", {inliner_.as_predicate(caller_.name, tested.results[0])},
            tested.effects)
            .output();

    GuardedBuilder step{caller_.name + "/body/", test.args};
    for (std::size_t i = 0; i < variables.size(); ++i) {
      if (variables[i].merge == nullptr) continue;
      variables[i].route = &add("Switch", "Switch", {variables[i].merge->output(), goes_on});
      step.args[i].value = variables[i].route->output(1);
    }
    step.pivot = &add("pivot", "Identity", {leader.route->output(1)});
    Outcome stepped = inliner_.inline_callee(caller_, 1, step);
    if (!found) stepped.results.push_back(step.pivot->output());
    const bool has_effects = !tested.effects.empty() || !stepped.effects.empty();
    return close_loop(variables, stepped, has_effects ? &leader : nullptr);
  }

  /// Adds the back edges and the Exits. Invariants go past the loop, but if it has effects they
  /// wait for the Exit of `last`, so that a variable read afterwards has been written.
  Outcome close_loop(const std::vector<LoopVariable>& variables, const Outcome& stepped,
                     const LoopVariable* last) {
    std::vector<Value> results(variables.size());
    Nodes exits;
    Nodes finished;
    for (std::size_t i = 0; i < variables.size(); ++i) {
      if (variables[i].merge == nullptr) continue;
      const Node& next =
          add("NextIteration", "NextIteration", {stepped.results[i]}, stepped.effects);
      data_of(next.graph()).set_input(*variables[i].merge, 1, next.output());
      exits.push_back(&add("Exit", "Exit", {variables[i].route->output(0)}));
      results[i] = exits.back()->output();
      if (&variables[i] == last) finished = {exits.back()};
    }
    for (std::size_t i = 0; i < variables.size(); ++i) {
      if (results[i]) continue;
      const Argument& input = caller_.inputs[i];
      results[i] = gated("output", input.value,
                         last != nullptr ? finished : caller_.controls_for(input.is_loose));
      exits.push_back(&results[i].node());
    }
    return {results, {&add("done", "NoOp", {}, exits)}};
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

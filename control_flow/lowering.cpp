#include "control_flow/lowering.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "control_flow/builders.h"
#include "control_flow/call_graph.h"
#include "core/copier.h"
#include "core/errors.h"
#include "core/shape_inference.h"
#include "core/traversal.h"

namespace sluice {
namespace {

using Nodes = std::vector<const Node*>;

/// A value handed to a body. It is loose if it may be live when the body is not to run, as a loop
/// constant is; a node fed by nothing else needs a control edge from the body's pivot.
struct Argument {
  Value value = {};
  bool is_loose = false;
};

/// Where a function is inlined.
struct Site {
  std::string prefix;
  std::vector<Argument> args;
  /// Live exactly when the body is to run; null if it always does.
  const Node* pivot = nullptr;
};

/// A functional op, with its edges as they are in the lowered graph.
struct Caller {
  const Node& node;
  std::string name;
  std::vector<Argument> inputs;
  /// What the whole op waits for.
  Nodes controls;
  /// The pivot of the body around it.
  const Node* pivot;
};

/// What stands for an inlined function or a lowered op.
struct Outcome {
  std::vector<Value> results;
  Nodes effects;
};

bool starts_v1_region(const Node& node) {
  return role_of(node) == Role::switch_ || role_of(node) == Role::enter;
}

bool has_v1_control_flow(const Graph& graph) {
  return std::any_of(graph.nodes().begin(), graph.nodes().end(), [](const Node* node) {
    return starts_v1_region(*node) || role_of(*node) == Role::merge;
  });
}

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

class Lowering {
 public:
  Lowering(const Function& source, Graph& owner)
      : source_(source),
        library_(data_of(owner).library()),
        calls_(source.body, library_),
        target_(source.name, owner),
        data_(data_of(target_.body)) {}

  Function run() && {
    calls_.check_limits();
    Site top;
    for (const Value arg : source_.args) {
      top.args.push_back({target_.add_arg(arg.type(), arg.node().name())});
    }
    for (const Node* node : source_.body.nodes()) {
      if (role_of(*node) == Role::enter) taken_frames_.insert(frame_name_of(*node));
    }
    Outcome outcome = inline_body(source_, top);
    target_.results = std::move(outcome.results);
    target_.effects = std::move(outcome.effects);
    infer_shapes(target_.body);
    bypass_needless_conversions();
    return std::move(target_);
  }

 private:
  // Adding nodes.

  /// A name for a node that is not the source's own, and so must not take the name of one that is.
  std::string fresh(std::string name) const {
    while (source_.body.find(name) != nullptr) name += '_';
    return name;
  }

  std::string fresh_frame(const std::string& stem) {
    std::string name = stem;
    for (int suffix = 1; !taken_frames_.insert(name).second; ++suffix) {
      name = fmt::format("{}_{}", stem, suffix);
    }
    return name;
  }

  static const std::string& frame_name_of(const Node& enter) try {
    return enter.attr<std::string>("frame_name");
  } catch (const Error& failure) {
    throw failure.at_node(enter.name(), enter.op());
  }

  const Node& add(const std::string& name, const char* op, std::vector<Value> inputs,
                  const Nodes& controls = {}, Attrs attrs = {}) {
    NodeSpec spec{op, std::move(inputs), std::move(attrs), fresh(name)};
    for (const Node* control : controls) spec.after.emplace_back(*control);
    return data_.append(std::move(spec), GraphData::Shapes::leave_unknown);
  }

  /// A copy of `value` that waits for the controls, if there are any.
  Value gated(const std::string& name, Value value, const Nodes& controls) {
    return controls.empty() ? value : add(name, "Identity", {value}, controls).output();
  }

  /// What a node that takes `input` from a caller must wait for.
  static Nodes controls_for(const Caller& caller, const Argument& input) {
    Nodes controls = caller.controls;
    if (input.is_loose && caller.pivot != nullptr) controls.push_back(caller.pivot);
    return controls;
  }

  /// Switch takes only a bool scalar, while If and While take any tensor.
  Value as_predicate(const std::string& name, Value value) {
    return conversions_.emplace_back(&add(name + "/ToBool", "ToBool", {value}))->output();
  }

  void bypass_needless_conversions() {
    const Uses uses(target_.body);
    for (const Node* conversion : conversions_) {
      const Value input = conversion->input(0);
      if (input.dtype() != DType::boolean || input.shape().rank() != 0 || input.type().is_ref)
        continue;
      for (const Use use : uses.of(*conversion)) data_.set_input(*use.node, use.input, input);
    }
  }

  // Inlining.

  /// The state of one function's inlining.
  struct Inlining {
    const Site& site;
    Copier copier;
    std::vector<bool> is_loose;      // By node id; only arguments can be.
    std::vector<bool> is_in_region;  // By node id: downstream of a Switch or an Enter of the body.
    std::map<std::string, std::string> frames = {};
  };

  Outcome inline_body(const Function& function, const Site& site) {
    const std::size_t count = function.body.nodes().size();
    Inlining state{site, Copier(function.body, target_.body), std::vector<bool>(count),
                   std::vector<bool>(count)};
    const bool has_v1 = has_v1_control_flow(function.body);
    for (std::size_t i = 0; i < function.args.size(); ++i) {
      // A control edge cannot kill a Merge, so a body that has its own gets no loose arguments.
      pass_argument(state, function.args[i], site.args[i], has_v1);
    }
    for (const Node* node : topological_order(function.body)) {
      if (role_of(*node) != Role::argument) inline_node(state, *node);
    }
    state.copier.close_back_edges();

    Outcome outcome{state.copier(function.results), state.copier(function.effects)};
    for (std::size_t i = 0; i < function.results.size(); ++i) {
      if (!state.is_loose[function.results[i].node().id()]) continue;
      outcome.results[i] = gated(site.prefix + "result", outcome.results[i], {site.pivot});
    }
    if (has_v1 && &function != &source_ && !outcome.effects.empty()) {
      // An effect in a branch that was not taken is dead, and must not kill the caller.
      outcome.effects = {&add(site.prefix + "effects", "ControlTrigger", {}, outcome.effects)};
    }
    return outcome;
  }

  void pass_argument(Inlining& state, Value arg, const Argument& given, bool tie_now) {
    const Site& site = state.site;
    bool is_loose = given.is_loose && site.pivot != nullptr;
    Value value = given.value;
    const auto copy = [&] {
      const Nodes controls = is_loose ? Nodes{site.pivot} : Nodes{};
      return add(site.prefix + arg.node().name(), "Identity", {value}, controls).output();
    };
    if (value.type().is_ref || (is_loose && tie_now)) {
      value = copy();
      is_loose = false;
    }
    state.copier.map(arg, value);
    // A control edge from a Switch would not follow one port, so it leaves from a copy.
    const bool is_top = site.prefix.empty();
    state.copier.map(arg.node(), is_top ? value.node() : copy().node());
    state.is_loose[arg.node().id()] = is_loose;
  }

  void inline_node(Inlining& state, const Node& node) {
    bool is_tied = !node.control_inputs().empty();
    bool is_in_region = starts_v1_region(node);
    for_each_source(node, [&](const Node& source) {
      is_tied = is_tied || !state.is_loose[source.id()];
      is_in_region = is_in_region || state.is_in_region[source.id()];
    });
    state.is_in_region[node.id()] = is_in_region;
    if (calls_.can_inline(node)) return lower_op(state, node);

    const bool is_top = state.site.prefix.empty();
    const Node& copy =
        state.copier.copy(node, is_top ? node.name() : fresh(state.site.prefix + node.name()),
                          is_tied ? nullptr : state.site.pivot);
    if (role_of(node) != Role::enter || is_top) return;
    // Each copy of a loop needs a frame of its own.
    const auto [frame, is_new] = state.frames.try_emplace(frame_name_of(node));
    if (is_new) frame->second = fresh_frame(state.site.prefix + frame->first);
    Attrs attrs = node.attrs();
    attrs.set("frame_name", frame->second);
    data_.redefine(copy, {copy.input(0)}, std::move(attrs));
  }

  void lower_op(Inlining& state, const Node& node) {
    Caller caller{node,
                  state.site.prefix + node.name(),
                  {},
                  state.copier(node.control_inputs()),
                  state.site.pivot};
    for (const Value input : node.inputs()) {
      caller.inputs.push_back({state.copier(input), state.is_loose[input.node().id()]});
      // Such an input places the op in a frame, or makes all of it dead, even if it is ignored.
      if (!state.is_in_region[input.node().id()]) continue;
      caller.controls.push_back(&add(caller.name + "/input", "Identity", {state.copier(input)}));
    }
    // These tie the op to the body, whose own pivot may be in another frame.
    if (!caller.controls.empty()) caller.pivot = nullptr;
    if (caller.controls.size() > 1) {
      caller.controls = {&add(caller.name + "/start", "NoOp", {}, caller.controls)};
    }
    const Role role = role_of(node);
    const Outcome outcome = role == Role::while_ ? lower_loop(caller)
                            : role == Role::call ? lower_call(caller)
                                                 : lower_branches(caller);
    for (const Value output : node.outputs())
      state.copier.map(output, outcome.results[output.port()]);
    state.copier.map(node, *outcome.effects.front());
  }

  // The ops. Each gives one effect: a node that waits for all of the op, and is live if it ran.

  const Function& callee(const Caller& caller, std::size_t index) const {
    return find_function(library_, callees_of(caller.node)[index].name);
  }

  Outcome lower_call(const Caller& caller) {
    Site site{caller.name + "/", caller.inputs, caller.pivot};
    if (!caller.controls.empty()) {
      site.pivot =
          &add(caller.name + "/pivot", "NoOp", {}, controls_for(caller, {.is_loose = true}));
      for (Argument& arg : site.args) arg.is_loose = true;
    }
    Outcome outcome = inline_body(callee(caller, 0), site);
    Nodes all = outcome.effects;
    if (site.pivot != nullptr) all.push_back(site.pivot);
    for (Value& result : outcome.results) {
      result = gated(caller.name + "/output", result, outcome.effects);
      all.push_back(&result.node());
    }
    return {outcome.results, {&add(caller.name + "/done", "NoOp", {}, all)}};
  }

  Outcome lower_branches(const Caller& caller) {
    const std::string& name = caller.name;
    const bool is_if = role_of(caller.node) == Role::if_;
    const std::vector<FunctionName> branches = callees_of(caller.node);
    Value selector =
        gated(name + "/selector", caller.inputs[0].value, controls_for(caller, caller.inputs[0]));
    if (is_if) selector = as_predicate(name, selector);
    const Attrs ports = is_if ? Attrs() : Attrs{{"num_outs", branches.size()}};
    const auto route = [&](Value value) {
      return &add(name + "/Switch", is_if ? "Switch" : "_SwitchN", {value, selector}, {}, ports);
    };
    const Node* pivots = route(selector);
    Nodes switches;
    for (const Argument& arg : std::span(caller.inputs).subspan(1))
      switches.push_back(route(arg.value));

    std::vector<std::vector<Value>> results(caller.node.output_count());
    std::vector<Value> taken;
    Nodes effects;
    for (int side = 0; side < std::ssize(branches); ++side) {
      Site site{name + "/" + side_name(selector.dtype(), side) + "/", {}};
      site.pivot = &add(site.prefix + "pivot", "Identity", {pivots->output(side)});
      for (const Node* routed : switches) site.args.push_back({routed->output(side)});
      const Outcome branch = inline_body(find_function(library_, branches[side].name), site);
      for (std::size_t i = 0; i < results.size(); ++i) results[i].push_back(branch.results[i]);
      effects.insert(effects.end(), branch.effects.begin(), branch.effects.end());
      taken.push_back(site.pivot->output());
    }
    // A Merge waits for the effects of the branch that ran, and ignores the others' dead tokens.
    Outcome outcome;
    Nodes all = effects;
    for (std::vector<Value>& alternatives : results) {
      all.push_back(&add(name + "/Merge", "Merge", std::move(alternatives), effects));
      outcome.results.push_back(all.back()->output());
    }
    outcome.effects = {&add(name + "/done", "Merge", std::move(taken), all)};
    return outcome;
  }

  /// One variable of a loop that is being lowered. An invariant has only its Enter.
  struct LoopVariable {
    const Node *enter = nullptr, *merge = nullptr, *route = nullptr;
  };

  LoopVariable enter_loop(const Caller& caller, const std::string& frame, const Argument& input,
                          bool is_constant) {
    LoopVariable variable;
    variable.enter =
        &add(caller.name + "/Enter", "Enter", {input.value}, controls_for(caller, input),
             {{"frame_name", frame},
              {"is_constant", is_constant},
              {"parallel_iterations", caller.node.attr<std::int64_t>("parallel_iterations")}});
    const Value entered = variable.enter->output();
    if (!is_constant) variable.merge = &add(caller.name + "/Merge", "Merge", {entered, entered});
    return variable;
  }

  /// Enters every input. If none changes, one more variable is added, for the loop to turn on.
  std::vector<LoopVariable> enter_variables(const Caller& caller, bool needs_leader) {
    const std::string frame = fresh_frame(caller.name);
    const Function& body = callee(caller, 1);
    std::vector<LoopVariable> variables;
    for (std::size_t i = 0; i < caller.inputs.size(); ++i) {
      variables.push_back(enter_loop(caller, frame, caller.inputs[i], is_invariant(body, i)));
    }
    if (needs_leader) {
      const Node& token =
          add(caller.name + "/token", "Const", {}, controls_for(caller, {.is_loose = true}),
              {{"dtype", DType::boolean}, {"value", Tensor(true)}});
      variables.push_back(enter_loop(caller, frame, {token.output()}, false));
    }
    return variables;
  }

  Outcome lower_loop(const Caller& caller) {
    const std::string& name = caller.name;
    const std::optional<std::size_t> found = leading_variable(callee(caller, 0), callee(caller, 1));
    std::vector<LoopVariable> variables = enter_variables(caller, !found);
    const LoopVariable& leader = variables[found.value_or(caller.inputs.size())];

    Site test{name + "/cond/", {}, leader.merge};
    for (const LoopVariable& variable : variables) {
      const bool is_constant = variable.merge == nullptr;
      test.args.push_back({(is_constant ? variable.enter : variable.merge)->output(), is_constant});
    }
    const Outcome tested = inline_body(callee(caller, 0), test);
    const Value goes_on =
        add(name + "/LoopCond", "LoopCond", {as_predicate(name, tested.results[0])}, tested.effects)
            .output();

    Site step{name + "/body/", test.args};
    for (std::size_t i = 0; i < variables.size(); ++i) {
      if (variables[i].merge == nullptr) continue;
      variables[i].route =
          &add(name + "/Switch", "Switch", {variables[i].merge->output(), goes_on});
      step.args[i].value = variables[i].route->output(1);
    }
    step.pivot = &add(name + "/pivot", "Identity", {leader.route->output(1)});
    Outcome stepped = inline_body(callee(caller, 1), step);
    if (!found) stepped.results.push_back(step.pivot->output());
    const bool has_effects = !tested.effects.empty() || !stepped.effects.empty();
    return close_loop(caller, variables, stepped, has_effects ? &leader : nullptr);
  }

  /// Adds the back edges and the Exits. Invariants go past the loop, but if it has effects they
  /// wait for the Exit of `last`, so that a variable read afterwards has been written.
  Outcome close_loop(const Caller& caller, const std::vector<LoopVariable>& variables,
                     const Outcome& stepped, const LoopVariable* last) {
    const std::string& name = caller.name;
    std::vector<Value> results(variables.size());
    Nodes exits;
    Nodes finished;
    for (std::size_t i = 0; i < variables.size(); ++i) {
      if (variables[i].merge == nullptr) continue;
      const Node& next =
          add(name + "/NextIteration", "NextIteration", {stepped.results[i]}, stepped.effects);
      data_.set_input(*variables[i].merge, 1, next.output());
      exits.push_back(&add(name + "/Exit", "Exit", {variables[i].route->output(0)}));
      results[i] = exits.back()->output();
      if (&variables[i] == last) finished = {exits.back()};
    }
    for (std::size_t i = 0; i < variables.size(); ++i) {
      if (results[i]) continue;
      const Argument& input = caller.inputs[i];
      results[i] = gated(name + "/output", input.value,
                         last != nullptr ? finished : controls_for(caller, input));
      exits.push_back(&results[i].node());
    }
    return {results, {&add(name + "/done", "NoOp", {}, exits)}};
  }

  const Function& source_;
  const Library& library_;
  CallGraph calls_;
  Function target_;
  GraphData& data_;
  std::set<std::string> taken_frames_;
  Nodes conversions_;
};

}  // namespace

Function lowered(const Function& function, Graph& owner) {
  return pruned(Lowering(function, owner).run(), owner);
}

}  // namespace sluice

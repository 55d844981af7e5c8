#include "gradients/forward/linear_map.h"

#include <algorithm>

#include "control_flow/build/functional_ops.h"
#include "core/graph/traversal.h"
#include "core/support/errors.h"
#include "gradients/sweep/sweep.h"
#include "gradients/tape/fakes.h"
#include "gradients/tape/replay.h"

namespace sluice {
namespace {

/// The tape of a backward pass that is in a function, while the forward one is not.
class CapturingTape final : public Tape {
 public:
  CapturingTape(TopTape& outer, Function& function, Guard guard)
      : Tape(outer.structure()),
        outer_(outer),
        function_(function),
        guard_(guard),
        backward_(
            function.body, structure().guards(), "recalled",
            [this](Value predicate) { return recall(predicate); }, guard) {}

  const Values& captured() const { return captured_; }

  GuardedBuilder& forward() override { return outer_.forward(); }
  GuardedBuilder& backward() override { return backward_; }
  Value measure(const Node& measurement, Value value) override {
    return recall(outer_.measure(measurement, value));
  }
  Value recall(Value value) override {
    Value& arg = args_[value];
    if (arg) return arg;
    captured_.push_back(live_under(guard_, {value, guard_of(value)}, forward()));
    return arg = function_.add_arg(value.type(), "captured");
  }

 private:
  TopTape& outer_;
  Function& function_;
  Guard guard_;
  GuardedBuilder backward_;
  Values captured_;
  std::unordered_map<Value, Value> args_;
};

/// The -1 that says a list's elements have any shape. TensorFlow takes it only as a constant.
bool is_unknown_shape(Value value, const Uses& uses) {
  const auto is_list_op = [](Use use) { return use.node->op().starts_with("TensorList"); };
  return role_of(value) == Role::constant && identical(*constant_value(value), Tensor(-1)) &&
         std::ranges::any_of(uses.of(value.node()), is_list_op);
}

/// What lies between the sources and the targets. All else is given.
Replay replay_between(const SweepRequest& request, const ValueSet& active, TopTape& tape,
                      Guard guard) {
  const Graph& graph = tape.forward().graph();
  const std::vector<bool> is_unrepeatable = mark_unrepeatable(graph, tape.structure().frames());
  const Uses uses(graph);
  const auto is_active = [&](Value value) { return active.contains(value); };
  const auto is_given = [&](Value value) {
    const Node& node = value.node();
    if (is_unknown_shape(value, uses)) return false;
    if (!is_active(value) || request.stops.contains(value) ||
        std::ranges::none_of(node.inputs(), is_active)) {
      return true;
    }
    if (!is_unrepeatable[node.id()]) return false;
    throw error_at(node,
                   "forward mode would have to run {} again, but that uses a variable, random "
                   "numbers or other state",
                   role_of(node) == Role::exit ? "its loop" : "it")
        .with_fix("use reverse mode");
  };
  Replay replay(graph, tape.structure(), Frame::root, guard);
  for (const Values* values : {&request.targets, &request.sources})
    std::ranges::for_each(*values, [&](Value value) { replay.require(value, is_given); });
  return replay;
}

FunctionName finish(const Function& function, Graph& graph) {
  return data_of(graph).add_function(pruned(function, graph));
}

}  // namespace

Values LinearMap::operator()(Values seeds, const Values& args) const {
  Graph& graph = seeds.front().graph();
  const Function& callee = find_function(data_of(graph).library(), function.name);
  seeds.insert(seeds.end(), args.begin(), args.end());
  const Node& call = graph.add(call_spec(callee, std::move(seeds)));
  data_of(call.graph()).set_output_types(call, types_of(callee.results));
  return call.outputs();
}

LinearMap pullback_map(Differentiation& context, TopTape& tape, SweepRequest request, Guard guard) {
  Graph& graph = tape.forward().graph();
  Function function(function_name_for(context.prefix, "pullback"), graph);
  request.seeds =
      map_to_vector(request.targets, [&](Value y) { return function.add_arg(y.type(), "seed"); });
  request.unconnected = Unconnected::zeros;
  CapturingTape capturing(tape, function, guard);
  function.results = sweep(context, capturing, request);
  return {finish(function, graph), capturing.captured()};
}

LinearMap pushforward_map(ForwardMode mode, TopTape& tape, const SweepRequest& request,
                          const std::vector<ValueType>& types, Guard guard) {
  Graph& graph = tape.forward().graph();
  const ValueSet active =
      mode.context.activity.between(request.sources, request.targets, request.stops);
  const Replay replay = replay_between(request, active, tape, guard);

  Function function(function_name_for(mode.context.prefix, "pushforward"), graph);
  const Values seeds =
      map_to_vector(types, [&](const ValueType& type) { return function.add_arg(type, "seed"); });
  const Replay::Copy copy(replay, function.body, map_to_vector(replay.given(), [&](Value given) {
                            return function.add_arg(given.type(), "captured");
                          }));
  Structure structure(function.body);
  TopTape inner(function.body, structure, "tangent");
  function.results = forward_sweep(mode, inner,
                                   {map_to_vector(request.targets, std::cref(copy)),
                                    seeds,
                                    map_to_vector(request.sources, std::cref(copy)),
                                    {}});
  return {finish(function, graph), map_to_vector(replay.given(), [&](Value given) {
            return live_under(guard, {given, tape.guard_of(given)}, tape.forward());
          })};
}

}  // namespace sluice

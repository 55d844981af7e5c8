/// The gradient of a While is a While over (counter, maximum iterations, forward trips, gradients,
/// captures), whose body is the gradient of the forward body.

#include "control_flow/build/functional_ops.h"
#include "core/graph/graph_data.h"
#include "gradients/functional/function_tape.h"
#include "gradients/rules/algebra.h"
#include "gradients/tape/history.h"
#include "gradients/tape/rule_tracer.h"

namespace sluice {
namespace {

/// The positions of the backward While's first variables.
enum Position { counter, maximum_iterations, trip_count, first_gradient };

ValueType count_type() { return {DType::int32, Shape{}}; }

Value plus_one(GuardedBuilder& builder, Value count) {
  const Value one = builder.constant(1, "counter/one", Guard::always);
  return builder.add({"AddV2", {count, one}, {}, "counter/next"}, Guard::always).output();
}

/// Tells whether a loop variable is an int32 scalar that goes up by one in each iteration.
bool is_counter(const Function& body, std::size_t index) {
  const Value arg = body.args[index];
  const Node& step = origin_of(body.results[index]).node();
  if (arg.dtype() != DType::int32 || arg.shape().rank() != 0 ||
      (step.op() != "AddV2" && step.op() != "Add")) {
    return false;
  }
  const Tensor* amount = constant_value(step.input(1));
  return origin_of(step.input(0)) == arg && amount != nullptr && identical(*amount, Tensor(1));
}

/// The tape of a While's body. It saves a value on an accumulator: a list that is one more variable
/// of the forward loop, and of the backward one.
class BodyTape final : public FunctionTape {
 public:
  BodyTape(const FunctionalOp& op, FunctionPair& functions, CaptureList& captures)
      : FunctionTape(op, functions, captures, Runs::repeatedly), body_(functions.forward) {
    for (std::size_t i = 0; i < body_.args.size(); ++i) {
      if (const Node* push = push_between(body_.args[i], body_.results[i]))
        accumulators_.emplace(origin_of(push->input(1)), i);
    }
  }

  /// The position of a forward variable that counts the trips, which is added if there is none.
  int find_or_add_counter() {
    for (int i = 0; i < node().output_count(); ++i) {
      if (is_counter(body_, i)) return i;
    }
    const Value zero = op().tape.forward().constant(0, op().name + "/f_count", op().guard);
    return add_variable(zero, "counter", [&](Value count) { return plus_one(forward(), count); });
  }

  /// Makes the forward While carry the variables that have been added.
  void extend_forward_loop() {
    if (starts_.empty()) return;
    Graph& graph = node().graph();
    Function cond(find_function(data_of(graph).library(), callees_of(node())[0].name), graph);
    std::vector<ValueType> types;
    for (const Value start : starts_) types.push_back(cond.add_arg(start.type(), "saved").type());
    extend_functional_op(node(), {&cond, &body_}, starts_, types);
  }

  /// What the backward body returns for a capture.
  Value next_value_of(Value arg) const { return find_or(popped_, arg, arg); }

 private:
  /// Invariance is by position: a body that swaps two arguments returns both, but changes both.
  Value outer_value(Value value) override {
    const auto position = position_of_arg(value);
    return position && origin_of(body_.results[*position]) == value ? node().inputs()[*position]
                                                                    : Value();
  }

  Value save(Value value) override {
    const auto known = accumulators_.find(value);
    const Value pushed = known == accumulators_.end() ? always_live(value) : value;
    const int port = known == accumulators_.end() ? add_accumulator(pushed) : known->second;
    const Value list = arg_for_output(port, body_.args[port].type());
    const Popped popped =
        pop_history(backward(), list, pushed.type(), "accumulator", Guard::always);
    popped_[list] = popped.rest;
    return popped.value;
  }

  int add_accumulator(Value value) {
    const Value empty =
        new_history(op().tape.forward(), value.type(), op().name + "/accumulator", op().guard);
    return add_variable(empty, "accumulator", [&](Value list) {
      return push_history(forward(), list, value, "accumulator", Guard::always);
    });
  }

  int add_variable(Value start, const char* name, const std::function<Value(Value)>& step) {
    starts_.push_back(start);
    body_.results.push_back(step(body_.add_arg(start.type(), name)));
    return static_cast<int>(body_.args.size()) - 1;
  }

  Function& body_;
  Values starts_;
  std::unordered_map<Value, int> accumulators_;
  std::unordered_map<Value, Value> popped_;
};

/// The variables that have gradients in some iteration.
Mask active_variables(Differentiation& context, const FunctionalOp& op) {
  Mask active = context.activity.across(op.node, ActivityAnalysis::Direction::forward, op.active);
  const Mask needed = needed_args(context, op);
  for (std::size_t i = 0; i < active.size(); ++i) active[i] = active[i] && needed[i];
  return active;
}

/// For an invariant, the input is used: its shape is better known, and it is ready sooner.
Value last_value_of(Value output) {
  const Value input = input_returned_as(output);
  return input ? input : output;
}

/// What is known of the variables in every iteration.
std::vector<ValueType> variable_types(const Node& node) {
  return map_to_vector(node.outputs(), [](Value output) { return last_value_of(output).type(); });
}

/// The gradient with which a variable enters the backward loop.
Value first_gradient_of(const FunctionalOp& op, int variable) {
  Values terms = {op.running_sums[variable], op.incoming[variable]};
  std::erase(terms, Value());
  return sum_of(op.tape, last_value_of(op.node.output(variable)), op.layouts[variable], terms,
                op.guard, op.name);
}

Value trips_of(const FunctionalOp& op, int counter_port) {
  const Value first = op.tape.recall(op.node.input(counter_port));
  const Value last = op.tape.recall(op.node.output(counter_port));
  return op.tape.backward().add({"Sub", {last, first}, {}, op.name + "/trips"}, op.guard).output();
}

Function backward_condition(const Function& body, Graph& graph) {
  Function cond(body.name + "_cond", graph);
  cond.add_args_like(body.args);
  cond.results = {
      data_of(cond.body).append({"Less", {cond.args[counter], cond.args[trip_count]}}).output()};
  return cond;
}

const Node& add_backward_loop(const FunctionalOp& op, Function body, Values inputs) {
  Attr shapes = shapes_attr(types_of(body.args));
  Function cond = backward_condition(body, op.node.graph());
  NodeSpec spec = while_spec(std::move(cond), std::move(body), std::move(inputs),
                             op.node.attr<std::int64_t>("parallel_iterations"));
  spec.attrs.set("output_shapes", std::move(shapes));
  spec.name = op.name + "/" + spec.op;
  return op.tape.backward().add(std::move(spec), op.guard);
}

}  // namespace

Gradients while_gradient(Differentiation& context, const FunctionalOp& op) {
  const Mask active = active_variables(context, op);
  if (active == Mask(active.size())) return {};
  GuardedBuilder& builder = op.tape.backward();
  Values inputs(first_gradient);
  inputs[counter] = builder.constant(0, op.name + "/counter", op.guard);
  inputs[maximum_iterations] = builder.constant(-1, op.name + "/maximum_iterations", op.guard);
  Gradients incoming(active.size());
  for (int i = 0; i < std::ssize(active); ++i) {
    if (active[i]) inputs.push_back(incoming[i] = first_gradient_of(op, i));
  }

  FunctionPair pair(callees_of(op.node)[1], variable_types(op.node), op.node.graph());
  Function& body = pair.backward;
  for (const char* name : {"counter", "maximum_iterations", "trips"})
    body.add_arg(count_type(), name);
  CaptureList captures;
  BodyTape tape(op, pair, captures);
  const Mask is_sliced = context.slices.sliced_args(op.node);
  for (int i = 0; i < std::ssize(active); ++i) {
    if (!active[i]) continue;
    if (is_sliced[i] && op.layouts[i] == GradientLayout::dense) {
      tape.add_running_sum(i, incoming[i]);
    } else {
      tape.add_seed(i, incoming[i]);
    }
  }
  const Values gradients = tape.differentiate(context, active);
  const int counter_port = tape.find_or_add_counter();
  tape.extend_forward_loop();

  body.results = body.args;
  body.results[counter] = plus_one(tape.backward(), body.args[counter]);
  std::copy(gradients.begin(), gradients.end(), body.results.begin() + first_gradient);
  for (Value& capture : std::span(body.results).subspan(inputs.size()))
    capture = tape.next_value_of(capture);
  inputs[trip_count] = trips_of(op, counter_port);
  for (const Value captured : captures.resolve(op)) inputs.push_back(captured);
  return spread_outputs(add_backward_loop(op, std::move(body), std::move(inputs)), first_gradient,
                        active);
}

}  // namespace sluice

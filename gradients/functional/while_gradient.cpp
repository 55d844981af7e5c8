/// The gradient of a While is a While over (counter, maximum iterations, forward trips, gradients,
/// captures), whose body is the gradient of the forward body.

#include "control_flow/analysis/trip_bound.h"
#include "control_flow/build/functional_ops.h"
#include "gradients/functional/body_tape.h"
#include "gradients/functional/callee.h"
#include "gradients/tape/rule_tracer.h"

namespace sluice {
namespace {

/// The variables that have gradients in some iteration.
Mask active_variables(Differentiation& context, const FunctionalOp& op) {
  return intersection(
      context.activity.across(op.node, ActivityAnalysis::Direction::forward, op.active),
      needed_args(context, op));
}

/// The gradient with which a variable enters the backward loop.
Value first_gradient_of(const FunctionalOp& op, int variable) {
  Values terms = {op.running_sums[variable], op.incoming[variable]};
  std::erase(terms, Value());
  return sum_of(op.tape, last_value_of(op.node.output(variable)), op.layouts[variable], terms,
                op.guard, op.name);
}

/// Gives the backward body an argument for each gradient, and returns their first values.
Values add_gradient_args(Differentiation& context, const FunctionalOp& op, const Mask& active,
                         BodyTape& tape) {
  const Mask is_sliced = context.slices.sliced_args(op.node);
  Values firsts;
  for (int i = 0; i < std::ssize(active); ++i) {
    if (!active[i]) continue;
    const Value first = firsts.emplace_back(first_gradient_of(op, i));
    if (is_sliced[i] && op.layouts[i] == GradientLayout::dense) {
      tape.add_running_sum(i, first);
    } else {
      tape.add_seed(i, first);
    }
  }
  return firsts;
}

/// That of the forward loop. Sluice has no use for it, but XLA sizes its lists by it.
Value maximum_iterations_of(const FunctionalOp& op) {
  const TripBound bound =
      trip_bound(specialised_callee(op.node, 0), specialised_callee(op.node, 1), op.node.inputs());
  if (bound.input) return op.tape.recall(bound.input);
  return op.tape.backward().constant(bound.number, op.name + "/maximum_iterations", op.guard);
}

NodeSpec backward_loop_spec(const FunctionalOp& op, Function body, Values inputs) {
  Function cond(body.name + "_cond", op.node.graph());
  cond.add_args_like(body.args);
  const Values compared = {cond.args[BackwardVariable::counter],
                           cond.args[BackwardVariable::trip_count]};
  cond.results = {data_of(cond.body).append({"Less", compared}).output()};
  Attr shapes = shapes_attr(types_of(body.args));
  NodeSpec spec = while_spec(std::move(cond), std::move(body), std::move(inputs),
                             op.node.attr<std::int64_t>("parallel_iterations"));
  spec.attrs.set("output_shapes", std::move(shapes));
  spec.name = op.name + "/" + spec.op;
  return spec;
}

}  // namespace

Gradients while_gradient(Differentiation& context, const FunctionalOp& op) {
  const Mask active = active_variables(context, op);
  if (active == Mask(active.size())) return {};
  GuardedBuilder& builder = op.tape.backward();
  Values inputs = {builder.constant(0, op.name + "/counter", op.guard), maximum_iterations_of(op),
                   Value()};

  FunctionPair pair(op.node, 1);
  Function& body = pair.backward;
  for (const char* name : {"counter", "maximum_iterations", "trips"})
    body.add_arg({DType::int32, Shape{}}, name);
  CaptureList captures;
  BodyTape tape(op, pair, captures, context.snapshots.for_loop(context.path + op.node.name()));
  for (const Value first : add_gradient_args(context, op, active, tape)) inputs.push_back(first);
  const Values gradients = tape.differentiate(context, active);
  inputs[BackwardVariable::trip_count] = tape.extend_forward_loop();

  body.results = body.args;
  Value& counter = body.results[BackwardVariable::counter];
  counter = plus_one(tape.backward(), counter);
  std::ranges::copy(gradients, body.results.begin() + BackwardVariable::first_gradient);
  for (Value& capture : std::span(body.results).subspan(inputs.size()))
    capture = tape.next_value_of(capture);
  for (const Value captured : captures.resolve(op)) inputs.push_back(captured);
  return spread_over(
      active, tape.add_backward_loop(backward_loop_spec(op, std::move(body), std::move(inputs)),
                                     gradients.size()));
}

}  // namespace sluice

#include "gradients/functional/body_tape.h"

#include <algorithm>

#include "control_flow/analysis/trip_bound.h"
#include "control_flow/build/functional_ops.h"
#include "gradients/tape/history.h"

namespace sluice {

Value plus_one(GuardedBuilder& builder, Value count) {
  const Value one = builder.constant(1, "counter/one", Guard::always);
  return builder.add({"AddV2", {count, one}, {}, "counter/next"}, Guard::always).output();
}

BodyTape::BodyTape(const FunctionalOp& op, FunctionPair& functions, CaptureList& captures,
                   int snapshots)
    : FunctionTape(op, functions, captures, Runs::repeatedly),
      body_(functions.forward),
      snapshot_count_(snapshots) {
  for (std::size_t i = 0; i < body_.args.size(); ++i) {
    if (const Node* push = push_between(body_.args[i], body_.results[i]))
      accumulators_.emplace(origin_of(push->input(1)), i);
    if (is_only_popped(body_.args[i], body_.results[i])) snapshot_count_ = 0;
  }
}

// Recalling values.

/// Invariance is by position: a body that swaps two arguments returns both, but changes both.
Value BodyTape::outer_value(Value value) {
  const std::optional<Variable> variable = variable_of(value);
  return variable && origin_of(variable->next) == value ? variable->first : Value();
}

std::optional<NestedTape::Variable> BodyTape::variable_of(Value value) {
  const auto position = position_of_arg(value);
  if (!position) return std::nullopt;
  return Variable{node().inputs()[*position], body_.results[*position]};
}

Value BodyTape::trip_being_undone() {
  if (trip_) return trip_;
  const Values& args = functions().backward.args;
  const Values terms = {args[BackwardVariable::trip_count],
                        plus_one(backward(), args[BackwardVariable::counter])};
  return trip_ = backward().add({"Sub", terms, {}, "trip"}, Guard::always).output();
}

Value BodyTape::save(Value value) {
  const auto known = snapshot_count_ == 0 ? accumulators_.find(value) : accumulators_.end();
  const Value pushed = known == accumulators_.end() ? always_live(value) : value;
  Value list;
  if (snapshot_count_ > 0) {
    saved_.push_back(pushed);
    list = bring_in(unfilled_.emplace_back(
        new_history(outer().backward(), pushed.type(), op().name + "/accumulator", op().guard)));
  } else {
    const int port = known == accumulators_.end() ? add_accumulator(pushed) : known->second;
    list = arg_for_output(port, body_.args[port].type());
  }
  const Popped popped = pop_history(backward(), list, pushed.type(), "accumulator", Guard::always);
  popped_[list] = popped.rest;
  return popped.value;
}

// Extending the forward loop.

int BodyTape::add_accumulator(Value value) {
  const Value empty =
      new_history(outer().forward(), value.type(), op().name + "/accumulator", op().guard);
  return add_variable(empty, "accumulator", [&](Value list) {
    return push_history(forward(), list, value, "accumulator", Guard::always);
  });
}

int BodyTape::add_variable(Value start, const char* name, const std::function<Value(Value)>& step) {
  starts_.push_back(start);
  body_.results.push_back(step(body_.add_arg(start.type(), name)));
  return static_cast<int>(body_.args.size()) - 1;
}

/// The position of a variable that counts the trips. Snapshots need one that starts from 0.
int BodyTape::find_or_add_counter() {
  for (int i = 0; i < node().output_count() && saved_.empty(); ++i) {
    if (is_counter(body_, i)) return i;
  }
  const Value zero = outer().forward().constant(0, op().name + "/f_count", op().guard);
  return add_variable(zero, "counter", [&](Value count) { return plus_one(forward(), count); });
}

void BodyTape::add_snapshots(Value trip) {
  Structure& structure = extended_body_.emplace(body_.body);
  snapshots_.emplace(snapshot_count_, Snapshots::Body{*this, structure, Frame::root, Guard::always},
                     saved_);
  first_kept_port_ = static_cast<int>(body_.args.size()) + 1;
  Values now;
  for (const Value first :
       snapshots_->first_values(outer().forward(), op().guard, op().name + "/snapshots")) {
    now.push_back(body_.add_arg(starts_.emplace_back(first).type(), "snapshots"));
  }
  GuardedBuilder builder(body_.body, structure.guards(), "snapshots");
  const BlockSite site{builder, Guard::always, Form::functional, "snapshots"};
  for (const Value next : snapshots_->next_values(site, trip, now)) body_.results.push_back(next);
}

Value BodyTape::extend_forward_loop() {
  const int counter = find_or_add_counter();
  if (!saved_.empty()) add_snapshots(body_.args[counter]);
  if (!starts_.empty()) {
    Graph& graph = node().graph();
    Function cond(find_function(data_of(graph).library(), callees_of(node())[0].name), graph);
    std::vector<ValueType> types;
    for (const Value start : starts_) types.push_back(cond.add_arg(start.type(), "saved").type());
    // The body is copied, since the snapshots refer to its nodes.
    Function body(body_, graph);
    extend_functional_op(node(), {&cond, &body}, starts_, types);
  }
  const Value first = outer().recall(node().input(counter));
  const Value last = outer().recall(node().output(counter));
  return outer()
      .backward()
      .add({"Sub", {last, first}, {}, op().name + "/trips"}, op().guard)
      .output();
}

// Adding the backward loop.

Values BodyTape::add_backward_loop(NodeSpec loop, std::size_t count) {
  if (!snapshots_) {
    const Values outputs = outer().backward().add(std::move(loop), op().guard).outputs();
    const auto first = outputs.begin() + BackwardVariable::first_gradient;
    return {first, first + static_cast<std::ptrdiff_t>(count)};
  }
  const auto positions = map_to_vector(unfilled_, [&](Value list) -> std::size_t {
    return std::ranges::find(loop.inputs, list) - loop.inputs.begin();
  });
  Values args = loop.inputs;
  for (int port = first_kept_port_; port < node().output_count(); ++port)
    args.push_back(outer().recall(node().output(port)));
  const auto first_constant = std::ssize(args);
  for (const Value constant : snapshots_->constants()) args.push_back(outer().recall(constant));

  const BlockSite site{outer().backward(), op().guard, Form::functional, op().name};
  return add_block(site, args, [&](const Values& given) {
    const auto kept = given.begin() + std::ssize(loop.inputs);
    const auto constants = given.begin() + first_constant;
    loop.inputs.assign(given.begin(), kept);
    const Values empty = map_to_vector(positions, [&](std::size_t i) { return given[i]; });
    return undo_stretches(loop, count, {{kept, constants}, {constants, given.end()}, empty},
                          positions);
  });
}

Values BodyTape::undo_stretches(NodeSpec loop, std::size_t count, const Snapshots::Kept& kept,
                                const std::vector<std::size_t>& history_positions) const {
  const auto first = loop.inputs.begin() + BackwardVariable::first_gradient;
  const Values gradients(first, first + static_cast<std::ptrdiff_t>(count));
  const auto undo = [&](Value end, Values now) {
    const Snapshots::Stretch stretch = snapshots_->rerun(end, kept);
    loop.inputs[BackwardVariable::trip_count] = stretch.length;
    std::ranges::copy(now, first);
    for (std::size_t i = 0; i < history_positions.size(); ++i)
      loop.inputs[history_positions[i]] = stretch.histories[i];
    loop.name = "backward";
    const Values outputs = end.graph().add(loop).outputs();
    std::copy_n(outputs.begin() + BackwardVariable::first_gradient, count, now.begin());
    return std::tuple(stretch.begin, now);
  };
  // One stretch at a time, or else the histories of several would be kept at once.
  return std::get<1>(
      while_loop(std::tuple(loop.inputs[BackwardVariable::trip_count], gradients),
                 [](Value end, const Values& /*now*/) { return end > 0; }, undo,
                 {.name = "stretches", .form = Form::functional, .parallel_iterations = 1}));
}

}  // namespace sluice

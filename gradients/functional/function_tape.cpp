#include "gradients/functional/function_tape.h"

#include "gradients/functional/callee.h"
#include "gradients/tape/fakes.h"
#include "gradients/tape/rule_tracer.h"

namespace sluice {

std::size_t CaptureList::of_value(Value value) {
  return values_.emplace(value, size()).first->second;
}

std::size_t CaptureList::of_output(int port) { return ports_.emplace(port, size()).first->second; }

Values CaptureList::resolve(const FunctionalOp& op) const {
  Values values(size());
  for (const auto& [value, position] : values_) values[position] = value;
  for (const auto& [port, position] : ports_)
    values[position] = op.tape.recall(op.node.output(port));
  return values;
}

FunctionPair::FunctionPair(const Node& op, std::size_t index)
    : index(index),
      forward(specialised_callee(op, index)),
      backward(forward.name + "_grad", op.graph()),
      structure(forward.body) {
  for (const Value result : forward.results) check_is_outside_loops(result, structure.frames());
}

FunctionTape::FunctionTape(const FunctionalOp& op, FunctionPair& functions, CaptureList& captures,
                           Runs runs)
    : NestedTape(op.tape, functions.structure, Frame::root, runs),
      op_(op),
      functions_(functions),
      captures_(captures),
      forward_(functions.forward.body, functions.structure.guards(), "saved"),
      backward_(functions.backward.body, functions.structure.guards(), "recalled",
                [this](Value predicate) { return recall(predicate); }) {
  for (const Value arg : functions.forward.args) arg_positions_.emplace(arg, arg_positions_.size());
}

void FunctionTape::add_seed(int result, Value model) {
  const Value output = node().output(result);
  const Value target = functions_.forward.results[result];
  // The rows so far go straight back, to be the first term of their sum.
  const bool is_table = layout_of(model, output) == GradientLayout::rows;
  request_.targets.push_back(is_table ? origin_of(target) : target);
  request_.seeds.push_back(
      functions_.backward.add_arg(type_of_gradient(output, model), "gradient"));
}

void FunctionTape::add_running_sum(int arg, Value model) {
  const Value source = functions_.forward.args[arg];
  request_.running_sums.emplace_back(
      source, functions_.backward.add_arg(type_of_gradient(source, model), "sum"));
}

Values FunctionTape::differentiate(Differentiation& context, const Mask& chosen) {
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    if (!chosen[i]) continue;
    request_.sources.push_back(functions_.forward.args[i]);
    request_.layouts.push_back(op_.layouts[i]);
  }
  Values gradients = inside_callee(context, node(), functions_.index,
                                   [&] { return sweep(context, *this, request_); });
  settle();
  return gradients;
}

void FunctionTape::arrange_args(const Values& captured) {
  Values args = functions_.backward.args;
  args.resize(args.size() - captured_args_.size());
  for (std::size_t i = 0; i < captured.size(); ++i) args.push_back(arg_at(i, captured[i].type()));
  functions_.backward.args = std::move(args);
}

std::optional<std::size_t> FunctionTape::position_of_arg(Value value) const {
  const auto found = arg_positions_.find(value);
  return found == arg_positions_.end() ? std::nullopt : std::optional(found->second);
}

Value FunctionTape::arg_at(std::size_t position, const ValueType& type) {
  Value& arg = captured_args_[position];
  if (!arg) arg = functions_.backward.add_arg(type, "captured");
  return arg;
}

Value FunctionTape::bring_in(Value outer) {
  return arg_at(captures_.of_value(outer), outer.type());
}

Value FunctionTape::arg_for_output(int port, const ValueType& type) {
  return arg_at(captures_.of_output(port), type);
}

Value FunctionTape::always_live(Value value) {
  return live_under(Guard::always, {value, guard_of(value)}, forward_);
}

Mask needed_args(Differentiation& context, const FunctionalOp& op) {
  return context.activity.across(op.node, ActivityAnalysis::Direction::backward,
                                 mask_of_present(op.incoming));
}

}  // namespace sluice

#include "gradients/functional/function_tape.h"

#include "core/ops/shape_inference.h"
#include "core/support/errors.h"
#include "gradients/sweep/preparation.h"
#include "gradients/tape/history.h"
#include "gradients/tape/rule_tracer.h"

namespace sluice {
namespace {

Function specialised(const FunctionName& name, const std::vector<ValueType>& arg_types,
                     Graph& graph) {
  Function function(find_function(data_of(graph).library(), name.name), graph);
  for (std::size_t i = 0; i < arg_types.size(); ++i) {
    data_of(function.body).set_type(function.args.at(i), arg_types[i]);
  }
  infer_shapes(function.body);
  prepare_for_sweep(function.body, function.results);
  return function;
}

}  // namespace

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

FunctionPair::FunctionPair(const FunctionName& name, const std::vector<ValueType>& arg_types,
                           Graph& graph)
    : original_name(name.name),
      forward(specialised(name, arg_types, graph)),
      backward(name.name + "_grad", graph),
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
  const auto [open, is_first] = context.open_functions.insert(functions_.original_name);
  if (!is_first) {
    throw error("a gradient comes to the function '{}', which calls itself", *open)
        .with_fix("write the recursion as a loop");
  }
  const bool is_outermost = context.open_functions.size() == 1;
  try {
    Values gradients = sweep(context, *this, request_);
    context.open_functions.erase(open);
    return gradients;
  } catch (const Error& failure) {
    // The name of a function's node says little without that of a node in the graph itself.
    if (!is_outermost) throw;
    throw failure.with_problem(fmt::format("{} (inside '{}')", failure.problem(), node().name()));
  }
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
  return forward_.merge_out({{value, guard_of(value)}}, Guard::always, "saved/Merge",
                            [&](const Values& live, Guard side) {
                              return live.empty() ? add_fake(forward_, value.type(), side)
                                                  : live[0];
                            });
}

Mask needed_args(Differentiation& context, const FunctionalOp& op) {
  Mask has_gradient;
  for (const Value gradient : op.incoming) has_gradient.push_back(static_cast<bool>(gradient));
  return context.activity.across(op.node, ActivityAnalysis::Direction::backward, has_gradient);
}

Gradients spread_outputs(const Node& backward, int first, const Mask& chosen) {
  Gradients gradients(chosen.size());
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    if (chosen[i]) gradients[i] = backward.output(first++);
  }
  return gradients;
}

Value add_fake(GuardedBuilder& builder, const ValueType& type, Guard guard) {
  if (type.dtype != DType::variant) {
    const Attrs attrs = {{"dtype", type.dtype}, {"shape", type.shape}};
    return builder.add({"FakeParam", {}, attrs}, guard).output();
  }
  // A second derivative needs zeros like it, which TensorFlow cannot make of a variant FakeParam.
  const DType held = type.held_dtype != DType::unknown ? type.held_dtype : DType::float32;
  return new_history(builder, {held, type.held_shape}, "fake", guard);
}

}  // namespace sluice

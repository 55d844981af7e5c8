#include "gradients/rules/pullback.h"

#include <sluice/custom_gradient.h>
#include <sluice/ops.h>

#include "control_flow/build/function_scope.h"
#include "control_flow/build/functional_ops.h"
#include "core/edit/copier.h"
#include "core/graph/declared_gradient.h"
#include "core/graph/traversal.h"
#include "core/support/errors.h"
#include "gradients/rules/algebra.h"

namespace sluice {
namespace {

Values add_args_like(Function& function, const Values& values, const char* name) {
  return map_to_vector(values, [&](Value value) { return function.add_arg(value.type(), name); });
}

Value zeros_of_any_value(Value value) {
  return is_differentiable(value.dtype()) ? zero_gradient(value) : value;
}

Value argument_for(PullbackCall::Arg arg, DType wanted, const Node& node,
                   const Gradients& incoming) {
  if (arg.kind == PullbackCall::Arg::Kind::input) return node.input(arg.index);
  const Value output = node.output(arg.index);
  // TensorFlow traces a gradient function on the values themselves, handles included.
  if (arg.kind == PullbackCall::Arg::Kind::output || wanted == DType::resource) return output;
  return incoming[arg.index] ? incoming[arg.index] : zeros_of_any_value(output);
}

Values inline_function(const Function& function, const Values& args, Graph& graph) {
  Copier copier(function.body, graph);
  for (std::size_t i = 0; i < args.size(); ++i) {
    if (function.args[i].dtype() != args[i].dtype()) throw Error("its pullback takes other types");
    copier.map(function.args[i], args[i]);
    copier.map(function.args[i].node(), args[i].node());
  }
  copier.copy_rest(topological_order(function.body));
  return copier(function.results);
}

}  // namespace

Values detail::attach_gradient(const Values& x, const Values& y, const Pullback& pullback,
                               const std::string& name) {
  if (y.empty()) return y;
  Scope& outer = data_of(y.front().graph()).current_scope();
  Function function(function_name_for(outer.prefix() + name, "pullback"), outer.graph());
  Captures captures;
  FunctionScope scope(outer, function, captures);
  {
    const Scope::Active active(scope);
    const Values dy_args = add_args_like(function, y, "dy");
    const Values y_args = add_args_like(function, y, "y");
    const Values x_args = add_args_like(function, x, "x");
    const Values own_args = function.args;
    const Values dx = pullback(x_args, y_args, dy_args);
    if (dx.size() != x.size()) {
      throw error("the pullback of '{}' gave {} gradients for {} inputs", name, dx.size(),
                  x.size());
    }
    for (std::size_t i = 0; i < x.size(); ++i) {
      function.results.push_back(scope.import(dx[i] ? dx[i] : zeros_of_any_value(x_args[i])));
    }
    scope.arrange_args(own_args);
  }
  Values inputs = map_to_vector(y, [](Value result) { return stop_gradient(result); });
  inputs.insert(inputs.end(), x.begin(), x.end());
  inputs.insert(inputs.end(), captures.values.begin(), captures.values.end());
  const auto y_count = static_cast<int>(y.size());
  PullbackCall call{data_of(outer.graph()).add_function(std::move(function))};
  call.add_args(PullbackCall::Arg::Kind::output_gradient, 0, y_count);
  // The outputs stand for y, so that a second derivative takes the pullback as well.
  call.add_args(PullbackCall::Arg::Kind::output, 0, y_count);
  call.add_args(PullbackCall::Arg::Kind::input, y_count, static_cast<int>(inputs.size()) - y_count);
  call.add_results(y_count, static_cast<int>(x.size()));
  Attrs attrs;
  set_pullback(attrs, call);
  Values outputs = outer.add({"IdentityN", inputs, attrs, name, captures.controls}).outputs();
  outputs.resize(y.size());
  return outputs;
}

Gradients apply_pullback(const Node& node, const Gradients& incoming) {
  const PullbackCall pullback = pullback_of(node, node.graph());
  const Function& function = find_function(data_of(node.graph()).library(), pullback.function.name);
  Values args;
  for (const PullbackCall::Arg arg : pullback.args) {
    args.push_back(argument_for(arg, function.args[args.size()].dtype(), node, incoming));
  }
  const Values results = inline_function(function, args, node.graph());
  Gradients outgoing(node.inputs().size());
  for (std::size_t i = 0; i < results.size(); ++i) outgoing[pullback.results[i]] = results[i];
  return outgoing;
}

}  // namespace sluice

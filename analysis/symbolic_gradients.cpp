#include "analysis/symbolic_gradients.h"

#include <algorithm>

#include <sluice/gradients.h>
#include <sluice/nest.h>
#include <sluice/ops.h>

#include "control_flow/build/functional_ops.h"
#include "core/graph/function.h"
#include "core/graph/graph_data.h"
#include "core/graph/scope.h"
#include "core/support/errors.h"
#include "gradients/rules/algebra.h"

namespace sluice {
namespace {

bool is_symbolic_gradient(const Node* node) {
  return node->op() == "SymbolicGradient" && role_of(*node) == Role::unknown;
}

/// It takes the function's arguments and its results' gradients, and gives the arguments'
/// gradients.
Function derivative_of(const std::string& name, Graph& graph) {
  const Function& forward = find_function(data_of(graph).library(), name);
  Function derivative(name + "_symbolic_gradient", graph);
  Scope body(data_of(derivative.body));
  const Scope::Active active(body);
  derivative.add_args_like(forward.args);
  const Values args = derivative.args;
  GradientOptions options = {.unconnected = Unconnected::zeros};
  Values targets;
  for (const Value result : derivative.body.add(call_spec(forward, args)).outputs()) {
    const Value seed = derivative.add_arg({.dtype = result.dtype()}, "gradient");
    if (!is_differentiable(result.dtype())) continue;
    targets.push_back(result);
    options.seeds.push_back(seed);
  }
  const Values sources =
      filter_to_vector(args, [](Value arg) { return is_differentiable(arg.dtype()); });
  const Gradients found = gradients(targets, sources, options);
  for (auto next = found.begin(); const Value arg : args)
    derivative.results.push_back(is_differentiable(arg.dtype()) ? *next++ : zeros_like(arg));
  return derivative;
}

void expand_in(Graph& body, Graph& graph) {
  for (const Node* node : filter_to_vector(body.nodes(), is_symbolic_gradient)) {
    try {
      const FunctionName derivative =
          data_of(graph).add_function(derivative_of(node->attr<FunctionName>("f").name, graph));
      const Function& function = find_function(data_of(graph).library(), derivative.name);
      const std::vector<DType> results = map_to_vector(function.results, &Value::dtype);
      if (results != node->attr<std::vector<DType>>("Tout") ||
          function.args.size() != node->inputs().size()) {
        throw Error("its types are not those of its function");
      }
      data_of(body).replace(*node, "StatefulPartitionedCall",
                            {node->inputs().begin(), node->inputs().end()},
                            {{"f", derivative}, {"Tout", results}});
    } catch (const Error& failure) {
      warn(fmt::format("the SymbolicGradient '{}' cannot run: {}", node->name(), failure.what()));
    }
  }
}

}  // namespace

void expand_symbolic_gradients(Graph& graph) {
  const Library library = data_of(graph).library();  // A copy, since the loop changes it.
  for (const auto& [name, function] : library) {
    if (std::ranges::none_of(function->body.nodes(), is_symbolic_gradient)) continue;
    Function copy(*function, graph);
    expand_in(copy.body, graph);
    data_of(graph).replace_function(std::move(copy));
  }
  expand_in(graph, graph);
}

}  // namespace sluice

#include "gradients/functional/callee.h"

#include "control_flow/build/builders.h"
#include "core/ops/shape_inference.h"
#include "core/support/errors.h"
#include "gradients/sweep/preparation.h"

namespace sluice {
namespace {

/// What lowering puts before the names in a callee.
std::string path_of_callee(const Node& op, std::size_t index) {
  const Role role = role_of(op);
  if (role == Role::call) return op.name() + "/";
  if (role == Role::while_) return op.name() + "/body/";
  const DType selector = role == Role::if_ ? DType::boolean : DType::int32;
  return fmt::format("{}/{}/", op.name(), side_name(selector, static_cast<int>(index)));
}

}  // namespace

Value last_value_of(Value output) {
  const Value input = input_returned_as(output);
  return input ? input : output;
}

Function specialised_callee(const Node& op, std::size_t index) {
  const std::vector<ValueType> types = role_of(op) == Role::while_
                                           ? types_of(map_to_vector(op.outputs(), last_value_of))
                                           : types_of(args_of(op));
  Graph& graph = op.graph();
  Function function(find_function(data_of(graph).library(), callees_of(op)[index].name), graph);
  for (std::size_t i = 0; i < types.size(); ++i)
    data_of(function.body).set_type(function.args.at(i), types[i]);
  infer_shapes(function.body);
  prepare_for_sweep(function.body, function.results);
  return function;
}

Values inside_callee(Differentiation& context, const Node& op, std::size_t index,
                     const std::function<Values()>& sweep) {
  const auto [open, is_first] = context.open_functions.insert(callees_of(op)[index].name);
  if (!is_first) {
    throw error("a gradient comes to the function '{}', which calls itself", *open)
        .with_fix("write the recursion as a loop");
  }
  const std::string outer = std::exchange(context.path, context.path + path_of_callee(op, index));
  const auto leave = [&, open = open] {
    context.open_functions.erase(open);
    context.path = outer;
  };
  try {
    Values results = sweep();
    leave();
    return results;
  } catch (const Error& failure) {
    leave();
    // The name of a function's node says little without that of a node in the graph itself.
    if (!outer.empty()) throw;
    throw failure.with_problem(fmt::format("{} (inside '{}')", failure.problem(), op.name()));
  }
}

}  // namespace sluice

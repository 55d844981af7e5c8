#include "control_flow/build/functional_ops.h"

#include <algorithm>
#include <cctype>

#include "core/graph/specs.h"
#include "core/ops/shape_inference.h"

namespace sluice {
namespace {

bool has_stateful_node(const Function* function) {
  return std::ranges::any_of(function->body.nodes(),
                             [](const Node* node) { return op_of(*node).def().stateful; });
}

std::string functional_op_name(Role role, bool is_stateful) {
  if (role == Role::call) return is_stateful ? "StatefulPartitionedCall" : "PartitionedCall";
  const std::string kind = is_stateful ? "" : "Stateless";
  if (role == Role::while_) return kind + "While";
  return kind + (role == Role::if_ ? "If" : "Case");
}

std::vector<FunctionName> move_to_library(const Callees& callees) {
  return map_to_vector(callees, [](Function* callee) {
    return data_of(callee->body).root().add_function(std::move(*callee));
  });
}

Attr dtypes_attr(const std::vector<ValueType>& types) {
  std::vector<DType> dtypes(types.size());
  std::ranges::transform(types, dtypes.begin(), &ValueType::dtype);
  return dtypes;
}

}  // namespace

std::string function_name_for(const std::string& node_name, const std::string& part) {
  std::string name = node_name + "_" + part;
  std::ranges::replace_if(
      name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
  return std::isalpha(static_cast<unsigned char>(name[0])) != 0 ? name : "f" + name;
}

NodeSpec functional_spec(Role role, const Callees& callees, std::vector<Value> inputs) {
  std::string op = functional_op_name(role, std::ranges::any_of(callees, has_stateful_node));
  Attrs attrs;
  if (role != Role::while_) attrs.set("Tout", dtypes_attr(types_of(callees[0]->results)));
  return {std::move(op), std::move(inputs),
          with_callees(std::move(attrs), role, move_to_library(callees))};
}

NodeSpec while_spec(Function cond, Function body, std::vector<Value> inputs,
                    std::int64_t parallel_iterations) {
  NodeSpec spec = functional_spec(Role::while_, {&cond, &body}, std::move(inputs));
  spec.attrs.set("parallel_iterations", parallel_iterations);
  return spec;
}

NodeSpec call_spec(const Function& function, std::vector<Value> inputs) {
  const Attrs attrs = {{"Tout", dtypes_attr(types_of(function.results))}};
  return {functional_op_name(Role::call, has_stateful_node(&function)), std::move(inputs),
          with_callees(attrs, Role::call, {FunctionName{function.name}})};
}

void extend_functional_op(const Node& node, const Callees& callees,
                          const std::vector<Value>& more_inputs,
                          const std::vector<ValueType>& more_outputs) {
  std::vector<Value> inputs = inputs_of(node);
  inputs.insert(inputs.end(), more_inputs.begin(), more_inputs.end());
  std::vector<ValueType> types = types_of(node.outputs());
  types.insert(types.end(), more_outputs.begin(), more_outputs.end());

  Attrs attrs = with_callees(node, move_to_library(callees));
  attrs.erase("Tin");  // It follows from the inputs.
  attrs.set(role_of(node) == Role::while_ ? "T" : "Tout", dtypes_attr(types));
  if (role_of(node) != Role::call) attrs.set("output_shapes", shapes_attr(types));
  data_of(node.graph()).redefine(node, std::move(inputs), std::move(attrs));
  data_of(node.graph()).set_output_types(node, types);
}

std::vector<ValueType> result_types(const Callees& branches) {
  std::vector<ValueType> types = types_of(branches[0]->results);
  for (std::size_t i = 0; i < types.size(); ++i) {
    for (const Function* side : branches) types[i] = generalize(types[i], side->results[i].type());
    types[i].is_ref = false;
  }
  return types;
}

Attr shapes_attr(const std::vector<ValueType>& types) {
  return map_to_vector(types, &ValueType::shape);
}

}  // namespace sluice

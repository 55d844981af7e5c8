#include "control_flow/build/function_scope.h"

#include <algorithm>
#include <cctype>

namespace sluice {

Value FunctionScope::capture(Value outer) {
  if (captures_.positions.emplace(outer, captures_.values.size()).second) {
    captures_.values.push_back(outer);
  }
  const auto [arg, is_new] = args_.try_emplace(outer);
  if (is_new) arg->second = function_.add_arg(outer.type());
  return arg->second;
}

const Node* FunctionScope::capture(const Node& outer) {
  captures_.controls.emplace_back(outer);
  return nullptr;
}

void FunctionScope::arrange_args(std::vector<Value> own_args) {
  for (const Value outer : captures_.values) own_args.push_back(FunctionScope::capture(outer));
  function_.args = std::move(own_args);
}

std::string function_name_for(const std::string& node_name, const std::string& part) {
  std::string name = node_name + "_" + part;
  std::replace_if(
      name.begin(), name.end(), [](unsigned char letter) { return std::isalnum(letter) == 0; },
      '_');
  return std::isalpha(static_cast<unsigned char>(name[0])) != 0 ? name : "f" + name;
}

bool is_stateful(const Function& function) {
  const auto nodes = function.body.nodes();
  return std::any_of(nodes.begin(), nodes.end(),
                     [](const Node* node) { return op_of(*node).def().stateful; });
}

NodeSpec functional_op(Role role, const std::vector<FunctionName>& callees, bool stateful) {
  const std::string kind = stateful ? "" : "Stateless";
  switch (role) {
    case Role::if_:
      return {kind + "If", {}, {{"else_branch", callees.at(0)}, {"then_branch", callees.at(1)}}};
    case Role::case_:
      return {kind + "Case", {}, {{"branches", callees}}};
    case Role::while_:
      return {kind + "While", {}, {{"cond", callees.at(0)}, {"body", callees.at(1)}}};
    default:
      return {stateful ? "StatefulPartitionedCall" : "PartitionedCall", {}, {{"f", callees.at(0)}}};
  }
}

}  // namespace sluice

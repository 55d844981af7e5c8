#include "control_flow/build/function_scope.h"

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

}  // namespace sluice

#include "formats/graphs/handle_types.h"

#include <algorithm>
#include <deque>

#include "core/graph/function.h"

namespace sluice {
namespace {

/// A function's own nodes know nothing of the handles that it is given.
ValueType type_within(const Function* function, const std::vector<ValueType>& args, Value value) {
  if (function == nullptr || value.dtype() != DType::resource) return value.type();
  value = through_identities(value);
  while (role_of(value) == Role::while_)
    value = through_identities(value.node().input(value.port()));
  const auto arg = std::ranges::find(function->args, value);
  return arg == function->args.end() ? value.type() : args.at(arg - function->args.begin());
}

}  // namespace

std::map<std::string, std::vector<ValueType>> types_passed_to_functions(const Graph& graph) {
  std::map<std::string, std::vector<ValueType>> passed;
  const std::vector<ValueType> none;
  for (std::deque<const Function*> pending = {nullptr}; !pending.empty(); pending.pop_front()) {
    const Function* caller = pending.front();
    const std::vector<ValueType>& own = caller != nullptr ? passed.at(caller->name) : none;
    for (const Node* node : (caller != nullptr ? caller->body : graph).nodes()) {
      for (const FunctionName& callee : callees_of(*node)) {
        if (passed.contains(callee.name)) continue;
        passed[callee.name] =
            map_to_vector(args_of(*node), [&](Value arg) { return type_within(caller, own, arg); });
        pending.push_back(&find_function(data_of(graph).library(), callee.name));
      }
    }
  }
  return passed;
}

}  // namespace sluice

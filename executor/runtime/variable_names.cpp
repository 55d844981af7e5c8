#include "executor/runtime/variable_names.h"

#include "core/graph/function.h"
#include "core/graph/variable_nodes.h"
#include "core/support/errors.h"

namespace sluice {

void VariableNames::warn_of_unknown_names(VariableTable& table) {
  std::call_once(names_found_, [&] {
    add_names_in(graph_);
    for (const auto& [name, function] : data_of(graph_).library()) add_names_in(function->body);
  });
  for (const std::string& name : table.take_unchecked_names()) {
    if (names_.contains(name)) continue;
    NearestName nearest(name);
    for (const std::string& known : names_) nearest.consider(known);
    warn(fmt::format("State::set was given '{}', but the graph has no variable of that name; {}",
                     name, nearest.suggestion("no node will read the value")));
  }
}

void VariableNames::add_names_in(const Graph& graph) {
  for (const Node* node : graph.nodes()) {
    try {
      if (is_variable(*node)) names_.insert(variable_name(*node));
    } catch (const Error&) {
      continue;  // A node with malformed attrs fails only the runs that need it.
    }
  }
}

}  // namespace sluice

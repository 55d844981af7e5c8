#include "executor/plan/preparation.h"

#include <algorithm>
#include <map>

#include "control_flow/lowering/lowering.h"
#include "control_flow/rewrites/late_enters.h"
#include "control_flow/rewrites/refs.h"
#include "core/edit/copier.h"
#include "core/ops/shape_inference.h"
#include "core/support/errors.h"

namespace sluice {
namespace {

void check_ops_are_known(const Function& function, const Library& library) {
  std::vector<const Graph*> bodies = {&function.body};
  for (const std::string& name : functions_called_by(function.body)) {
    bodies.push_back(&find_function(library, name).body);
  }
  std::map<std::string, const Node*> missing;
  for (const Graph* body : bodies) {
    for (const Node* node : body->nodes()) {
      if (role_of(*node) == Role::unknown) missing.emplace(node->op(), node);
    }
  }
  if (missing.empty()) return;
  std::vector<std::string> names;
  names.reserve(missing.size());
  for (const auto& [op, node] : missing)
    names.push_back(fmt::format("{} (node '{}')", op, node->name()));
  throw error("the run needs {} that Sluice does not have: {}",
              missing.size() == 1 ? "an op" : "ops", joined(names))
      .with_fix("feed values that come after them, or add them to the OpRegistry");
}

void check_placeholders_are_fed(const Graph& body) {
  std::vector<const Node*> unfed;
  std::vector<std::string> descriptions;
  for (const Node* node : body.nodes()) {
    // One with a control input may turn out dead, and then needs no value.
    if (role_of(*node) != Role::placeholder || !node->control_inputs().empty()) continue;
    unfed.push_back(node);
    descriptions.push_back(fmt::format("'{}' with {}{}", node->name(), node->output().dtype(),
                                       node->output().shape()));
  }
  if (unfed.empty()) return;
  throw error_at(*unfed.front(), "the run needs this placeholder, which has not been fed")
      .with_fix("feed " + joined(descriptions, " and "));
}

void read_refs(Function& function) {
  // NOLINTNEXTLINE(modernize-loop-convert): the loop adds nodes, which moves the list.
  for (std::size_t id = 0, count = function.body.nodes().size(); id < count; ++id) {
    read_refs_for(*function.body.nodes()[id]);
  }
  for (Value& result : function.results) {
    if (result.type().is_ref) result = read_ref(result, result.node().name());
  }
}

}  // namespace

Function prepared_for_planning(Function function, Graph& owner, Calls calls) {
  const auto nodes = function.body.nodes();
  const bool has_calls = std::any_of(
      nodes.begin(), nodes.end(), [](const Node* node) { return is_functional(role_of(*node)); });
  if (has_calls && calls == Calls::inlined) {
    function = lowered(function, owner);
  } else {
    infer_shapes(function.body);
  }
  check_ops_are_known(function, data_of(owner).library());
  check_placeholders_are_fed(function.body);
  if (release_late_enters(function.body)) function = pruned(function, owner);
  read_refs(function);
  return function;
}

}  // namespace sluice

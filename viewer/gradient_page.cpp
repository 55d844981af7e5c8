/// The page on which a gradient is built, a step at a time.

#include <array>

#include <sluice/convert.h>
#include <sluice/ops.h>
#include <sluice/viewer.h>

#include "core/graph/names.h"
#include "core/support/errors.h"
#include "gradients/activity/construction.h"
#include "viewer/page_file.h"
#include "viewer/scene/page_graph.h"

namespace sluice {
namespace {

std::string step_json(const ConstructionStep& step) {
  constexpr std::array kinds = {
      "forward", "seed",    "sum",      "rule",       "branch", "forwardCounter", "backwardCounter",
      "bSwitch", "history", "backEdge", "runningSum", "bAcc",   "zeros",          "result"};
  static_assert(kinds.size() == static_cast<std::size_t>(ConstructionStep::Kind::result) + 1);
  const auto id_of = [](const Node* node) { return node != nullptr ? node->id() : -1; };
  return fmt::format(R"({{"kind":"{}","subject":{},"made":{},"added":[{}]}})",
                     kinds.at(static_cast<std::size_t>(step.kind)), id_of(step.subject),
                     id_of(step.made), joined(step.added, ","));
}

}  // namespace

std::string draw_gradient_page(const Graph& graph, const Name& of, const std::vector<Name>& wrt,
                               const std::string& title) {
  if (wrt.empty()) {
    throw Error("a gradient needs values to differentiate by")
        .with_fix("give at least one in `wrt`");
  }
  std::vector<Name> kept = wrt;
  kept.push_back(of);
  Graph v1 = to_v1(graph, kept);
  const auto value_of = [&](const Name& name) { return v1.value(value_named(graph, name).name()); };
  const Values sources = map_to_vector(wrt, value_of);

  // The nodes get the names that `sluice grad` gives them.
  ConstructionLog log(v1);
  const Gradients found = logged_gradients(log, {value_of(of)}, sources,
                                           {.unconnected = Unconnected::zeros, .name = "grad_ops"});
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const Node& source = sources[i].node();
    const Value named = identity(found[i], "grad/" + source.name());
    log.note({ConstructionStep::Kind::result, &source, &named.node()});
  }
  return page_file(title, fmt::format("{},\n\"construction\":[{}]",
                                      PageGraph(v1, {}, FunctionBodies::hidden).json(),
                                      joined(map_to_vector(log.steps(), step_json), ",\n")));
}

}  // namespace sluice

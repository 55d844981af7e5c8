#include "executor/plan/missing_ops.h"

#include <algorithm>
#include <map>
#include <unordered_set>

#include "control_flow/analysis/regions.h"
#include "core/graph/aliases.h"
#include "core/graph/function.h"
#include "core/graph/graph_data.h"
#include "core/graph/traversal.h"
#include "core/support/errors.h"

namespace sluice {
namespace {

bool is_missing_op(const Node& node) { return role_of(node) == Role::unknown; }

/// Marks the nodes that hold a missing op, and those that need them in a way that no feed replaces.
std::vector<bool> mark_unable_to_run(const Graph& graph, const std::unordered_set<Value>& fed) {
  const std::vector<bool> is_outermost = find_regions(graph).is_outermost;
  const auto can_be_fed = [&](Value value) {
    return value && is_outermost[value.node().id()] && !is_handle(value) &&
           value.dtype() != DType::variant;
  };
  const Uses uses(graph);
  return mark_reachable(graph, nodes_containing(graph, is_missing_op),
                        [&](const Node& node, auto& pending) {
                          for (const Use use : uses.of(node)) {
                            if (!can_be_fed(use.value()) && !fed.contains(use.value()))
                              pending.push_back(use.node);
                          }
                        });
}

}  // namespace

void expect_known_ops(const Graph& graph, const std::function<std::vector<Value>()>& feeds_to_add) {
  std::map<std::string, const Node*> missing;
  for (const Node* node : with_called_nodes(graph, graph.nodes())) {
    if (is_missing_op(*node)) missing.emplace(node->op(), node);
  }
  if (missing.empty()) return;
  const std::vector<std::string> ops = map_to_vector(missing, [](const auto& entry) {
    return fmt::format("{} (node '{}')", entry.first, entry.second->name());
  });
  const std::vector<std::string> feeds =
      map_to_vector(feeds_to_add(), [](Value value) { return "'" + value.name() + "'"; });
  throw error("the run needs {} that Sluice does not have: {}", ops.size() == 1 ? "an op" : "ops",
              joined(ops))
      .with_fix(fmt::format(
          "{}, or add {} to the OpRegistry",
          feeds.empty() ? "fetch values that come earlier" : "feed " + joined(feeds, " and "),
          ops.size() == 1 ? "the op" : "the ops"));
}

std::vector<Value> feeds_past_missing_ops(const Graph& graph, std::span<const Value> feeds,
                                          std::span<const Value> fetches,
                                          std::span<const Node* const> targets) {
  std::unordered_set<Value> fed(feeds.begin(), feeds.end());
  const std::vector<bool> is_unable = mark_unable_to_run(graph, fed);
  std::vector<const Node*> roots(targets.begin(), targets.end());
  for (const Value fetch : fetches) {
    if (!fed.contains(fetch)) roots.push_back(&fetch.node());
  }
  if (std::ranges::any_of(roots, [&](const Node* root) { return is_unable[root->id()]; }))
    return {};
  std::vector<Value> added;
  mark_ancestors(graph, std::move(roots), [&](Value value) {
    if (is_unable[value.node().id()] && fed.insert(value).second) added.push_back(value);
    return fed.contains(value);
  });
  std::ranges::sort(added, {},
                    [](Value value) { return std::pair(value.node().id(), value.port()); });
  return added;
}

}  // namespace sluice

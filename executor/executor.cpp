#include <unordered_set>

#include <sluice/executor.h>

#include "core/graph/names.h"
#include "core/support/errors.h"
#include "executor/plan/execution.h"
#include "executor/plan/plan_cache.h"

namespace sluice {
namespace {

using Names = std::vector<std::string>;

Names texts_in(const Graph& graph, const std::vector<Name>& names) {
  Names texts;
  texts.reserve(names.size());
  for (const Name& name : names) texts.push_back(text_in(graph, name));
  return texts;
}

std::vector<Value> values_named(const Graph& graph, const Names& names) {
  std::vector<Value> values;
  for (const std::string& name : names) values.push_back(graph.value(name));
  return values;
}

void expect_distinct(const std::vector<Value>& feeds) {
  std::unordered_set<Value> seen;
  for (const Value feed : feeds) {
    if (!seen.insert(feed).second) throw error("'{}' is fed twice", feed.name());
  }
}

}  // namespace

struct detail::ExecutorData {
  ExecutorData(const Graph& graph, const ExecutorOptions& options)
      : planner(graph, options), resources(options, planner.graph()) {}

  /// The result must not outlive this.
  PlanCache::Entry planned(RunNames names) {
    if (PlanCache::Entry known = plans.find(names)) return known;
    // Planning can be slow, and must not hold up the runs that have their plans.
    auto run = std::make_shared<const PlannedRun>(plan(names.feeds, names.fetches, names.targets));
    return plans.add(std::move(names), std::move(run));
  }

  PlannedRun plan(const Names& feeds, const Names& fetches, const Names& targets) {
    const Graph& graph = planner.graph();
    std::vector<Value> fed = values_named(graph, feeds);
    std::vector<Value> fetched = values_named(graph, fetches);
    expect_distinct(fed);
    std::vector<const Node*> nodes;
    for (const std::string& name : targets) nodes.push_back(&node_named(graph, name));
    return planner.plan_run(std::move(fed), std::move(fetched), nodes);
  }

  Planner planner;
  Resources resources;
  PlanCache plans;
};

Executor::Executor(const Graph& graph, const ExecutorOptions& options)
    : data_(std::make_shared<detail::ExecutorData>(graph, options)) {}

std::vector<Tensor> Executor::run(const std::vector<Feed>& feeds, const std::vector<Name>& fetches,
                                  const std::vector<Name>& targets,
                                  const RunOptions& options) const {
  const Graph& graph = data_->planner.graph();
  Names names;
  std::vector<Tensor> values;
  for (const Feed& feed : feeds) {
    names.push_back(text_in(graph, feed.name));
    values.push_back(feed.value);
  }
  const PlanCache::Entry run =
      data_->planned({std::move(names), texts_in(graph, fetches), texts_in(graph, targets)});
  return execute(*run, data_->resources, std::move(values), options);
}

PreparedRun Executor::prepare(const std::vector<Name>& feeds, const std::vector<Name>& fetches,
                              const std::vector<Name>& targets) const {
  const Graph& graph = data_->planner.graph();
  PlanCache::Entry run =
      data_->planned({texts_in(graph, feeds), texts_in(graph, fetches), texts_in(graph, targets)});
  return PreparedRun(std::make_shared<const detail::PreparedData>(
      detail::PreparedData{{data_, &data_->resources}, std::move(run)}));
}

State& Executor::state() const { return data_->resources.state; }

std::size_t Executor::peak_memory() const { return data_->resources.memory->peak(); }

std::vector<Tensor> PreparedRun::operator()(std::vector<Tensor> feeds,
                                            const RunOptions& options) const {
  return execute(*data_->run, *data_->resources, std::move(feeds), options);
}

}  // namespace sluice

#include <map>
#include <tuple>
#include <unordered_set>

#include <sluice/executor.h>

#include "core/errors.h"
#include "executor/planner.h"

namespace sluice {
namespace {

using Names = std::vector<std::string>;

/// A plan, with the values of the executor's graph that it feeds and fetches.
struct PlannedRun {
  std::vector<Value> feeds, fetches;
  std::unique_ptr<const Plan> plan;
};

Names texts_of(const std::vector<Name>& names) {
  Names texts;
  texts.reserve(names.size());
  for (const Name& name : names) texts.push_back(name.text());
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

/// Makes a tensor fit the value that it is fed to.
void fit_feed(Tensor& tensor, Value target) try {
  const ValueType& type = target.type();
  if (!tensor.has_value()) throw Error("it is fed a Tensor without a value");
  if (tensor.dtype() != type.dtype && type.dtype != DType::unknown)
    tensor = tensor.converted(type.dtype);
  if (declares_shape(target) && !type.shape.is_compatible_with(tensor.shape())) {
    throw error("it is fed a tensor of shape {}", tensor.shape());
  }
} catch (const Error& failure) {
  const PartialShape shape = declares_shape(target) ? target.shape() : PartialShape();
  throw failure.at_node(target.node().name(), target.node().op())
      .with_fix(fmt::format("feed '{}' with {}{}", target.name(), target.dtype(), shape));
}

std::vector<Tensor> execute(const PlannedRun& planned, Resources& resources,
                            std::vector<Tensor> feeds, const RunOptions& options) try {
  if (feeds.size() != planned.feeds.size()) {
    throw error("the run was prepared for {} feeds, but is given {}", planned.feeds.size(),
                feeds.size());
  }
  for (std::size_t i = 0; i < feeds.size(); ++i) fit_feed(feeds[i], planned.feeds[i]);
  Run::Whole whole(resources, options);
  Run run(whole);
  run.check();
  if (run.is_observed()) {
    options.observer->run_began(planned.plan->function().body, planned.plan->function().results);
  }
  std::vector<Tensor> results = run_plan(*planned.plan, run, std::move(feeds));
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (!results[i].has_value()) {
      throw error_at(planned.fetches[i].node(),
                     "the fetch '{}' has no value: it is dead, or it starved",
                     planned.fetches[i].name())
          .with_fix("fetch a value after the Merge, or feed what takes its branch");
    }
    results[i] = results[i].owned();
  }
  return results;
} catch (...) {
  throw current_error();  // Observers and the allocator may throw outside any node.
}

}  // namespace

struct detail::ExecutorData {
  ExecutorData(const Graph& graph, const ExecutorOptions& options)
      : resources(options), planner(graph, options) {}

  /// Plans are never dropped, so the result lasts as long as this does.
  const PlannedRun& planned(Names feeds, Names fetches, Names targets) {
    auto key = std::tuple(std::move(feeds), std::move(fetches), std::move(targets));
    {
      const std::scoped_lock lock(mutex);
      if (const auto known = runs.find(key); known != runs.end()) return known->second;
    }
    // Planning can be slow, and must not hold up the runs that have their plans.
    PlannedRun run = std::apply([&](const auto&... names) { return plan(names...); }, key);
    const std::scoped_lock lock(mutex);
    return runs.try_emplace(std::move(key), std::move(run)).first->second;
  }

  PlannedRun plan(const Names& feeds, const Names& fetches, const Names& targets) {
    const Graph& graph = planner.graph();
    PlannedRun run{values_named(graph, feeds), values_named(graph, fetches), nullptr};
    expect_distinct(run.feeds);
    std::vector<const Node*> nodes;
    for (const std::string& name : targets) {
      nodes.push_back(name.find(':') == std::string::npos ? &graph.node(name)
                                                          : &graph.value(name).node());
    }
    run.plan = planner.plan_run(run.feeds, run.fetches, nodes);
    return run;
  }

  Resources resources;
  Planner planner;
  std::mutex mutex;
  std::map<std::tuple<Names, Names, Names>, PlannedRun> runs;
};

struct detail::PreparedData {
  std::shared_ptr<ExecutorData> executor;
  const PlannedRun* run;
};

Executor::Executor(const Graph& graph, const ExecutorOptions& options)
    : data_(std::make_shared<detail::ExecutorData>(graph, options)) {}

std::vector<Tensor> Executor::run(const std::vector<Feed>& feeds, const std::vector<Name>& fetches,
                                  const std::vector<Name>& targets,
                                  const RunOptions& options) const {
  Names names;
  std::vector<Tensor> values;
  for (const Feed& feed : feeds) {
    names.push_back(feed.name.text());
    values.push_back(feed.value);
  }
  return execute(data_->planned(std::move(names), texts_of(fetches), texts_of(targets)),
                 data_->resources, std::move(values), options);
}

PreparedRun Executor::prepare(const std::vector<Name>& feeds, const std::vector<Name>& fetches,
                              const std::vector<Name>& targets) const {
  const PlannedRun& run = data_->planned(texts_of(feeds), texts_of(fetches), texts_of(targets));
  return PreparedRun(
      std::make_shared<const detail::PreparedData>(detail::PreparedData{data_, &run}));
}

State& Executor::state() const { return data_->resources.state; }

std::size_t Executor::peak_memory() const { return data_->resources.memory->peak(); }

std::vector<Tensor> PreparedRun::operator()(std::vector<Tensor> feeds,
                                            const RunOptions& options) const {
  return execute(*data_->run, data_->executor->resources, std::move(feeds), options);
}

}  // namespace sluice

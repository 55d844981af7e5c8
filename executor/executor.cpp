/// The public ways to make a run: Executor, PreparedRun and ResumableRun.

#include <unordered_set>

#include <sluice/async.h>
#include <sluice/executor.h>

#include "core/graph/names.h"
#include "core/support/errors.h"
#include "executor/dataflow/dataflow.h"
#include "executor/plan/execution.h"
#include "executor/plan/plan_cache.h"

namespace sluice {
namespace {

using Names = std::vector<std::string>;

Names texts_in(const Graph& graph, const std::vector<Name>& names) {
  return map_to_vector(names, [&](const Name& name) { return text_in(graph, name); });
}

std::vector<Value> values_named(const Graph& graph, const Names& names) {
  return map_to_vector(names, [&](const std::string& name) { return graph.value(name); });
}

void expect_distinct(const std::vector<Value>& feeds) {
  std::unordered_set<Value> seen;
  for (const Value feed : feeds) {
    if (!seen.insert(feed).second) throw error("'{}' is fed twice", feed.name());
  }
}

}  // namespace

struct detail::PreparedData {
  /// Keeps the whole executor alive, since the plan refers to it.
  std::shared_ptr<Resources> resources;
  std::shared_ptr<const PlannedRun> run;
};

struct detail::ExecutorData {
  ExecutorData(const Graph& graph, const ExecutorOptions& options)
      : planner(graph, options), resources(options, planner.graph()) {}

  /// The result must not outlive this.
  PlanCache::Entry planned(RunNames names) {
    if (PlanCache::Entry known = plans.find(names)) return known;
    const Graph& graph = planner.graph();
    std::vector<Value> feeds = values_named(graph, names.feeds);
    std::vector<Value> fetches = values_named(graph, names.fetches);
    expect_distinct(feeds);
    const std::vector<const Node*> targets = map_to_vector(
        names.targets, [&](const std::string& name) { return &node_named(graph, name); });
    // The cache is not locked meanwhile, since planning can be slow.
    PlannedRun run = planner.plan_run(std::move(feeds), std::move(fetches), targets);
    return plans.add(std::move(names), std::make_shared<const PlannedRun>(std::move(run)));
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
  Names names = map_to_vector(feeds, [&](const Feed& feed) { return text_in(graph, feed.name); });
  const PlanCache::Entry run =
      data_->planned({std::move(names), texts_in(graph, fetches), texts_in(graph, targets)});
  return execute(*run, data_->resources, map_to_vector(feeds, &Feed::value), options);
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

void PreparedRun::run_into(std::span<const Tensor> feeds, std::span<const OutputBuffer> results,
                           const RunOptions& options) const {
  execute_into(*data_->run, *data_->resources, feeds, results, options);
}

std::string PreparedRun::compiled_code() const { return data_->run->plan->listing(); }

struct detail::ResumableRun::Data {
  using StopCallback = std::stop_callback<std::function<void()>>;

  Data(std::shared_ptr<const PreparedData> prepared, std::vector<Tensor> feeds, RunOptions given,
       std::function<void()> wake)
      : prepared(std::move(prepared)),
        feeds(std::move(feeds)),
        options(std::move(given)),
        wake(std::move(wake)),
        waking(stop.get_token(), this->wake),
        forwarding(options.stop, [this] { stop.request_stop(); }) {
    options.stop = stop.get_token();
  }

  /// Tells whether the plan has run to its end.
  bool begin() {
    execution.emplace(*prepared->run, *prepared->resources, std::span(feeds), options);
    execution->run().forbid_blocking();
    const Plan& plan = *prepared->run->plan;
    if (!plan.graph().is_asynchronous(Frame::root)) {
      plan.run(Frame::root, execution->call());
      return true;
    }
    advance = start_dataflow(plan.dataflow_graph(execution->run()), execution->call(), wake);
    return advance();
  }

  std::shared_ptr<const PreparedData> prepared;
  std::vector<Tensor> feeds;
  RunOptions options;
  std::function<void()> wake;
  std::stop_source stop;
  StopCallback waking, forwarding;
  std::optional<Execution> execution;
  std::function<bool()> advance;
};

detail::ResumableRun::ResumableRun(const PreparedRun& prepared, std::vector<Tensor> feeds,
                                   RunOptions options, std::function<void()> wake)
    : data_(std::make_unique<Data>(prepared.data_, std::move(feeds), std::move(options),
                                   std::move(wake))) {}

detail::ResumableRun::~ResumableRun() = default;

std::optional<std::vector<Tensor>> detail::ResumableRun::resume() try {
  const bool has_ended = data_->execution ? data_->advance() : data_->begin();
  if (!has_ended) return std::nullopt;
  return data_->execution->finish();
} catch (...) {
  if (data_->execution) data_->execution->roll_back();
  throw with_memory_advice(current_run_error(), *data_->prepared->run->plan);
}

Clock::time_point detail::ResumableRun::deadline() const {
  return data_->execution->run().deadline();
}

std::stop_source detail::ResumableRun::stop_source() const { return data_->stop; }

}  // namespace sluice

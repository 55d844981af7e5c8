#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include <sluice/executor.h>

#include "executor/plan/calls.h"
#include "executor/plan/plan.h"

namespace sluice {

/// A plan, with the values of the planner's graph that it feeds and fetches.
struct PlannedRun {
  std::vector<Value> feeds, fetches;
  /// The shape that each feed must fit: that which a placeholder declares, and otherwise any.
  std::vector<PartialShape> feed_shapes = {};
  std::unique_ptr<const Plan> plan = {};
  /// If the run is partitioned, a hash of the whole function, on which all processes must agree.
  std::optional<std::uint64_t> fingerprint = {};
};

/// Makes the plans of one graph: those of its runs, and those of the functions that they call.
/// Several threads may use it at once.
class Planner {
 public:
  Planner(Graph graph, ExecutorOptions options)
      : graph_(std::move(graph)), options_(std::move(options)) {}

  const Graph& graph() const { return graph_; }

  /// The plan that takes the feeds as arguments and gives the fetches as results. It must not
  /// outlive the planner. Throws Error if what it needs of the graph is invalid.
  PlannedRun plan_run(std::vector<Value> feeds, std::vector<Value> fetches,
                      std::span<const Node* const> targets);

 private:
  /// `callee` is the name of the function, or empty for the plan of a run.
  std::unique_ptr<const Plan> plan(Function function, const std::string& callee = {});
  Kernel kernel_for(const Node& node, const std::string& callee);
  Kernel kernel_for_caller(const Node& caller);

  Graph graph_;
  ExecutorOptions options_;
  std::mutex mutex_;
  std::map<std::string, std::unique_ptr<Callee>> callees_;
  /// The kernels that keep state, by their node's function, name, op and attrs.
  std::map<std::vector<std::string>, Kernel> stateful_kernels_;
};

}  // namespace sluice

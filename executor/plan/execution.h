#pragma once

#include <memory>
#include <vector>

#include "executor/plan/planner.h"
#include "executor/runtime/run.h"
#include "executor/transport/exchange.h"

namespace sluice {

/// One run of a plan: checks the feeds, holds the run's state, and collects the results. The caller
/// runs the root frame in between. The options must outlive it.
class Execution {
 public:
  /// Throws Error if a feed does not fit.
  Execution(const PlannedRun& planned, Resources& resources, std::vector<Tensor> feeds,
            const RunOptions& options);

  Run& run() { return run_; }
  /// The call with which to run the root frame.
  KernelCall& call() { return call_; }
  /// The results, once the frame has ended. Throws Error if one is dead.
  std::vector<Tensor> finish();

 private:
  const PlannedRun& planned_;
  std::vector<Tensor> feeds_, results_;
  std::unique_ptr<Exchange> exchange_;
  Run::Shared shared_;
  Run run_;
  KernelCall call_;
};

/// Runs a plan to its end, blocking this thread.
std::vector<Tensor> execute(const PlannedRun& planned, Resources& resources,
                            std::vector<Tensor> feeds, const RunOptions& options);

/// If a run that computes a gradient has reached the memory limit, this names a loop that keeps a
/// history, and suggests snapshots. Any other failure is returned as it is.
Error with_memory_advice(const Error& failure, const Plan& plan);

}  // namespace sluice

#pragma once

/// A planned run, from its feeds to its results.

#include <memory>
#include <vector>

#include "executor/transport/exchange.h"
#include "executor/plan/planner.h"
#include "executor/runtime/run.h"

namespace sluice {

struct detail::PreparedData {
  /// Keeps the whole executor alive, since the plan refers to it.
  std::shared_ptr<Resources> resources;
  std::shared_ptr<const PlannedRun> run;
};

/// What comes before and after the running of a plan's root frame. The options must outlive it.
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
  Run::Whole whole_;
  Run run_;
  KernelCall call_;
};

/// Makes a whole run on this thread, and those that it recruits.
std::vector<Tensor> execute(const PlannedRun& planned, Resources& resources,
                            std::vector<Tensor> feeds, const RunOptions& options);

}  // namespace sluice

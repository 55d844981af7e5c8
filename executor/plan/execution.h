#pragma once

#include <iterator>
#include <memory>
#include <span>
#include <vector>

#include "executor/plan/planner.h"
#include "executor/runtime/run.h"
#include "executor/transport/exchange.h"

namespace sluice {

/// One run of a plan: checks the feeds, holds the run's state, and collects the results. The caller
/// runs the root frame in between. The options must outlive it.
class Execution {
 public:
  /// Moves or copies the feeds. Throws Error if one does not fit.
  template <class Feed>
  Execution(const PlannedRun& planned, Resources& resources, std::span<Feed> feeds,
            const RunOptions& options)
      : Execution(planned, resources, options, with_feeds(resources, feeds)) {}
  Execution(const Execution&) = delete;
  Execution& operator=(const Execution&) = delete;
  ~Execution();

  Run& run() { return run_; }
  /// The call with which to run the root frame.
  KernelCall& call() { return call_; }
  /// These give the results, once the frame has ended. They throw Error if one is dead.
  std::vector<Tensor> finish();
  void finish_into(std::span<const OutputBuffer> buffers);
  /// Undoes the writes of a run that is all or nothing, and has not finished.
  void roll_back();

 private:
  template <class Feed>
  static std::unique_ptr<RunVectors> with_feeds(Resources& resources, std::span<Feed> feeds) {
    std::unique_ptr<RunVectors> vectors = resources.vectors.take();
    if (!vectors) vectors = std::make_unique<RunVectors>();
    vectors->feeds.assign(std::make_move_iterator(feeds.begin()),
                          std::make_move_iterator(feeds.end()));
    return vectors;
  }
  Execution(const PlannedRun& planned, Resources& resources, const RunOptions& options,
            std::unique_ptr<RunVectors> vectors);
  std::span<Tensor> sized_results();
  void check_results() const;
  void commit();

  const PlannedRun& planned_;
  Resources& resources_;
  std::unique_ptr<RunVectors> vectors_;
  bool must_roll_back_ = false;
  std::unique_ptr<Exchange> exchange_;
  Run::Shared shared_;
  Run run_;
  KernelCall call_;
};

/// These run a plan to its end, blocking this thread.
std::vector<Tensor> execute(const PlannedRun& planned, Resources& resources,
                            std::vector<Tensor> feeds, const RunOptions& options);
void execute_into(const PlannedRun& planned, Resources& resources, std::span<const Tensor> feeds,
                  std::span<const OutputBuffer> results, const RunOptions& options);

/// If a run that computes a gradient has reached the memory limit, this names a loop that keeps a
/// history, and suggests snapshots. Any other failure is returned as it is.
Error with_memory_advice(const Error& failure, const Plan& plan);

}  // namespace sluice

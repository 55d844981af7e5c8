#pragma once

#include <cstdint>

#include "executor/runtime/operation.h"

namespace sluice {

/// Chooses whether the runs of a plan share their *short jobs* among threads: kernels of some tens
/// of microseconds. It reads no clock itself.
///
/// That pays if the threads are awake and their cores share a cache. If not, it can make a run half
/// as long again, much of it in the kernels that read the results. So whole runs are timed: now and
/// then, a few each way.
class SharingChooser {
 public:
  /// For the next run.
  bool shares() const { return is_on_trial() ? age_ < settled_runs + trial_runs : verdict_; }
  bool is_on_trial() const { return age_ >= settled_runs; }

  /// `work` is the cost of the run's short jobs. Its time matters only if it was on trial.
  void note_run(std::int64_t work, Cost::Time time);

 private:
  static constexpr int settled_runs = 256;
  static constexpr int trial_runs = 4;
  /// The first trial waits until the plan has been compiled.
  static constexpr int first_runs = 24;

  struct QuickestRun {
    Cost::Time time = Cost::Time::max();
    std::int64_t work = 0;
  };

  int age_ = settled_runs - first_runs;
  bool verdict_ = true;
  QuickestRun shared_, alone_;
};

}  // namespace sluice

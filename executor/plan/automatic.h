#pragma once

#include <functional>

#include "executor/dataflow/dataflow_graph.h"
#include "executor/plan/overlap.h"
#include "executor/plan/schedule_chooser.h"
#include "executor/plan/tiers.h"

namespace sluice {

/// The automatic schedule, for one instance of a frame: runs it in stretches, each as a
/// ScheduleChooser says, and changes over between two iterations.
struct AutomaticRun {
  int frame;
  int threads;
  const OverlapModel& model;
  /// Called only if it is needed.
  std::function<const DataflowGraph&()> dataflow_graph;
  /// It must have been started.
  TieredRunner& runner;
  ScheduleChooser& chooser;

  /// Leaves the outputs in the runner.
  void run_to_end() const;

 private:
  bool deserves_compiling() const;
  void run_sample() const;
  void run_bursts() const;
  void run_in_dataflow() const;
};

}  // namespace sluice

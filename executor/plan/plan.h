#pragma once

#include <deque>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include <sluice/executor.h>

#include "executor/dataflow/dataflow_graph.h"
#include "executor/plan/block_runner.h"
#include "executor/plan/overlap.h"
#include "executor/plan/schedule_chooser.h"
#include "executor/plan/sharing_chooser.h"
#include "executor/plan/tiers.h"
#include "executor/runtime/executable_graph.h"
#include "executor/runtime/pool.h"

namespace sluice {

/// A function that is ready to run. It puts in order the frames that can run sequentially, and
/// chooses between that and dataflow as each one runs. Several runs may use it at once.
class Plan {
 public:
  /// The function must have been pruned. Throws Error if it cannot be run.
  Plan(Function function, const ExecutableGraph::KernelSource& kernel_for,
       Optimizations optimizations);

  const ExecutableGraph& graph() const { return graph_; }
  const Function& function() const { return graph_.function(); }
  /// Many plans never need this, so it is built on first use.
  const DataflowGraph& dataflow_graph(const Run& run) const;

  /// Runs one instance of a frame, on the schedule that suits it. The call's context must be a Run.
  /// An output that turns out dead is left without a value.
  void run(int frame, KernelCall& call) const;

  /// See PreparedRun::compiled_code().
  std::string listing() const;

 private:
  struct SampledRunner {
    SampledRunner(const Program& program, Variants& variants) : runner(program, variants) {}

    TieredRunner runner;
    ScheduleChooser chooser;
    SharingChooser sharing;
  };
  struct LazyGraph {
    std::once_flag built;
    std::atomic<bool> is_built = false;
    std::deque<BlockRunner> blocks;
    std::optional<DataflowGraph> graph;
  };
  struct FramePlan {
    std::optional<CallList> calls;  // Only if it can run sequentially, and likewise the next two.
    std::optional<Program> program;
    mutable std::optional<Variants> variants;
    std::optional<OverlapModel> overlap;  // Only if dataflow could ever be the quicker.
    /// Whether it is a loop that may run on tokens though they were not asked for.
    bool wants_blocks = false;
    mutable std::atomic<bool> prefers_dataflow = false;
    mutable Pool<SampledRunner> runners;
  };

  void plan_sequential(int frame, const BlockOrder& order);
  void run_with(SampledRunner& sampled, int frame, KernelCall& call) const;
  /// The same for a whole run, which is timed now and then.
  void run_root_with(SampledRunner& sampled, KernelCall& call) const;
  void build(LazyGraph& lazy, const Run& run) const;

  ExecutableGraph graph_;
  const Optimizations optimizations_;
  std::vector<FramePlan> frame_plans_;
  mutable LazyGraph observed_graph_, unobserved_graph_;
};

}  // namespace sluice

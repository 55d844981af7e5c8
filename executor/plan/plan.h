#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include <sluice/executor.h>

#include "executor/dataflow/dataflow_graph.h"
#include "executor/interpreter/interpreter.h"
#include "executor/plan/overlap.h"
#include "executor/runtime/executable_graph.h"
#include "executor/runtime/pool.h"

namespace sluice {

/// A function that is ready to run. It compiles the frames that can be compiled, and chooses
/// between the interpreter and dataflow each time one starts. Several runs may use it at once.
class Plan {
 public:
  /// The function must have been pruned. Throws Error if it cannot be run.
  Plan(Function function, const ExecutableGraph::KernelSource& kernel_for,
       std::span<const Optimization> without);

  const ExecutableGraph& graph() const { return graph_; }
  const Function& function() const { return graph_.function(); }
  /// Many plans never need this, so it is built on first use.
  const DataflowGraph& dataflow_graph() const;

  /// Runs one instance of a frame, on the schedule that suits it. The call's context must be a Run.
  /// An output that turns out dead is left without a value.
  void run(int frame, KernelCall& call) const;

 private:
  struct SampledInterpreter {
    explicit SampledInterpreter(const Program& program) : interpreter(program) {}

    Interpreter interpreter;
    OverlapSampler sampler;
  };
  struct FramePlan {
    std::optional<Program> program;
    std::optional<OverlapModel> overlap;  // Only if dataflow could ever be the quicker.
    mutable std::atomic<bool> prefers_dataflow = false;
    mutable Pool<SampledInterpreter> interpreters;
  };

  void interpret(int frame, KernelCall& call) const;

  ExecutableGraph graph_;
  std::vector<FramePlan> frame_plans_;
  mutable std::once_flag dataflow_graph_built_;
  mutable std::optional<DataflowGraph> dataflow_graph_;
};

}  // namespace sluice

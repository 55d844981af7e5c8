#include "executor/plan/plan.h"

#include <algorithm>

#include "control_flow/partition/partition.h"
#include "executor/compiler/compiler.h"
#include "executor/dataflow/dataflow.h"
#include "executor/plan/automatic.h"
#include "executor/runtime/stack_guard.h"

namespace sluice {

Plan::Plan(Function function, const ExecutableGraph::KernelSource& kernel_for,
           std::span<const Optimization> without)
    : graph_(std::move(function), kernel_for), frame_plans_(graph_.frames().size()) {
  const Frames& frames = graph_.frames();
  const BlockOrder order(graph_.structure().guards());
  // Only a Loop sends every node a token, so only inside Loops is a frame sure to get its inputs.
  std::vector<bool> never_starves(frames.size(), true);
  for (int frame = 0; frame < frames.size(); ++frame) {
    FramePlan& plan = frame_plans_[frame];
    if (frame != Frame::root) {
      // A task's part of a Loop does not look like one, but only Loops are ever partitioned.
      const bool is_loop =
          graph_.structure().loop(frame) || std::ranges::any_of(frames[frame].nodes, is_transfer);
      never_starves[frame] = never_starves[frames[frame].parent] && is_loop;
    }
    if (never_starves[frame] && !graph_.is_asynchronous(frame)) {
      plan.program = compile_frame(graph_, frame, order, without);
    }
    if (plan.program) plan.overlap = OverlapModel::of(graph_, frame);
    const auto kernel = [this, frame](KernelCall& call) { run(frame, call); };
    graph_.set_frame_kernel(frame, kernel, plan.program.has_value());
  }
}

const DataflowGraph& Plan::dataflow_graph(const Run& run) const {
  const Shortcuts shortcuts = run.is_observed() ? Shortcuts::no : Shortcuts::yes;
  LazyGraph& lazy = run.is_observed() ? observed_graph_ : unobserved_graph_;
  std::call_once(lazy.built, [&] { lazy.graph.emplace(graph_, shortcuts); });
  return *lazy.graph;
}

void Plan::run(int frame, KernelCall& call) const {
  const FramePlan& plan = frame_plans_[frame];
  const Run& run = Run::of(call);
  // Finding a thread's stack can mean reading a file, which shallow graphs are spared.
  constexpr int deepest_unchecked = 4;
  if (run.call_depth() + graph_.frames()[frame].depth > deepest_unchecked) expect_stack_room();
  if (!plan.program || run.schedule() == Schedule::dataflow)
    return run_dataflow(dataflow_graph(run), frame, call);

  // An interpreter that fails is not given back, since its slots are in no known state.
  std::unique_ptr<SampledInterpreter> pooled = plan.interpreters.take();
  if (!pooled) pooled = std::make_unique<SampledInterpreter>(*plan.program);
  pooled->interpreter.start(call);
  if (run.schedule() == Schedule::automatic && plan.overlap) {
    const auto graph = [&]() -> const DataflowGraph& { return dataflow_graph(run); };
    AutomaticRun{frame, run.threads(), *plan.overlap, graph, pooled->interpreter, pooled->chooser}
        .run_to_end();
  }
  pooled->interpreter.finish(call);
  plan.interpreters.give_back(std::move(pooled));
}

}  // namespace sluice

#include "executor/plan/plan.h"

#include <algorithm>

#include "control_flow/partition/partition.h"
#include "executor/compiler/compiler.h"
#include "executor/dataflow/scheduler.h"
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

const DataflowGraph& Plan::dataflow_graph() const {
  std::call_once(dataflow_graph_built_, [&] { dataflow_graph_.emplace(graph_); });
  return *dataflow_graph_;
}

void Plan::run(int frame, KernelCall& call) const {
  const FramePlan& plan = frame_plans_[frame];
  const Run& run = Run::of(call);
  // Finding a thread's stack can mean reading a file, which shallow graphs are spared.
  constexpr int deepest_unchecked = 4;
  if (run.call_depth() + graph_.frames()[frame].depth > deepest_unchecked) expect_stack_room();
  if (!plan.program || run.schedule() == Schedule::dataflow)
    return run_dataflow(dataflow_graph(), frame, call);
  if (!plan.prefers_dataflow.load(std::memory_order_relaxed)) return interpret(frame, call);
  run_dataflow(dataflow_graph(), frame, call);
  plan.prefers_dataflow.store(plan.overlap->favours_dataflow(run.threads()),
                              std::memory_order_relaxed);
}

void Plan::interpret(int frame, KernelCall& call) const {
  const FramePlan& plan = frame_plans_[frame];
  const Run& run = Run::of(call);
  // An interpreter that fails is not given back, since its slots are in no known state.
  std::unique_ptr<SampledInterpreter> pooled = plan.interpreters.take();
  if (!pooled) pooled = std::make_unique<SampledInterpreter>(*plan.program);
  Interpreter& interpreter = pooled->interpreter;
  OverlapSampler& sampler = pooled->sampler;
  interpreter.start(call);

  bool is_timed = run.schedule() == Schedule::automatic && plan.overlap && sampler.is_due();
  while (is_timed && !interpreter.is_finished()) {
    interpreter.run_timed_iterations(1);
    is_timed = plan.overlap->favours_dataflow(run.threads());
    if (!sampler.vote(is_timed)) continue;
    plan.prefers_dataflow.store(true, std::memory_order_relaxed);
    interpreter.hand_over([&](KernelCall& rest, std::int64_t iteration) {
      run_dataflow(dataflow_graph(), frame, rest, iteration);
    });
  }
  interpreter.finish(call);
  plan.interpreters.give_back(std::move(pooled));
}

}  // namespace sluice

#include "executor/plan/plan.h"

#include <algorithm>

#include "control_flow/partition/partition.h"
#include "core/support/errors.h"
#include "executor/dataflow/dataflow.h"
#include "executor/plan/automatic.h"
#include "executor/runtime/stack_guard.h"

namespace sluice {

Plan::Plan(Function function, const ExecutableGraph::KernelSource& kernel_for,
           Optimizations optimizations)
    : graph_(std::move(function), kernel_for),
      optimizations_(optimizations),
      frame_plans_(graph_.frames().size()) {
  const Frames& frames = graph_.frames();
  const BlockOrder order(graph_.structure().guards());
  // Only a Loop sends every node a token, so only inside Loops is a frame sure to get its inputs.
  std::vector<bool> never_starves(frames.size(), true);
  for (int frame = 0; frame < frames.size(); ++frame) {
    if (frame != Frame::root) {
      // A task's part of a Loop does not look like one, but only Loops are ever partitioned.
      const bool is_loop =
          graph_.structure().loop(frame) || std::ranges::any_of(frames[frame].nodes, is_transfer);
      never_starves[frame] = never_starves[frames[frame].parent] && is_loop;
    }
    if (never_starves[frame] && !graph_.is_asynchronous(frame)) plan_sequential(frame, order);
    frame_plans_[frame].wants_blocks =
        frame != Frame::root && never_starves[frame] &&
        (graph_.is_asynchronous(frame) || frame_plans_[frame].overlap);
    const auto kernel = [this, frame](KernelCall& call) { run(frame, call); };
    graph_.set_frame_kernel(frame, kernel, frame_plans_[frame].program.has_value());
  }
}

void Plan::plan_sequential(int frame, const BlockOrder& order) {
  FramePlan& plan = frame_plans_[frame];
  plan.calls = list_calls(graph_, frame, order);
  if (!plan.calls) return;
  if (optimizations_.has(Optimization::hoisting)) run_invariants_once(*plan.calls);
  plan.program = assemble(*plan.calls, graph_.structure().guards());
  plan.overlap = OverlapModel::of(graph_, frame);
  // The root calls its loops, so that each keeps its own choice of schedule.
  const auto inner_list = [this, frame](int child) {
    const FramePlan& inner = frame_plans_[child];
    return frame != Frame::root && inner.calls && !inner.prefers_dataflow ? &*inner.calls : nullptr;
  };
  plan.variants.emplace(ir::Source{graph_, frame, *plan.calls, inner_list}, optimizations_);
}

std::string Plan::listing() const {
  std::string text;
  for (const FramePlan& plan : frame_plans_) {
    if (!plan.variants) continue;
    const std::string_view frame = plan.calls->frame;
    text += plan.variants->listing(
        frame.empty() ? "The root frame" : fmt::format("Frame '{}'", escape_controls(frame)));
  }
  if (!unobserved_graph_.is_built) return text;
  for (const BlockRunner& block : unobserved_graph_.blocks) text += block.listing();
  return text;
}

const DataflowGraph& Plan::dataflow_graph(const Run& run) const {
  LazyGraph& lazy = run.is_observed() ? observed_graph_ : unobserved_graph_;
  std::call_once(lazy.built, [&] { build(lazy, run); });
  return *lazy.graph;
}

void Plan::build(LazyGraph& lazy, const Run& run) const {
  const bool compiles =
      run.schedule() != Schedule::dataflow && optimizations_.has(Optimization::compilation);
  for (int frame = 0; compiles && frame < std::ssize(frame_plans_); ++frame) {
    if (!frame_plans_[frame].wants_blocks) continue;
    for (LoopBlock& block : find_blocks(graph_, frame))
      lazy.blocks.emplace_back(graph_, std::move(block), optimizations_);
  }
  const auto firing_of = [](const BlockRunner& runner) {
    return BlockFiring{runner.block(), runner.operation()};
  };
  lazy.graph.emplace(graph_, run.is_observed() ? Shortcuts::no : Shortcuts::yes,
                     map_to_vector(lazy.blocks, firing_of));
  lazy.is_built = true;
}

void Plan::run(int frame, KernelCall& call) const {
  const FramePlan& plan = frame_plans_[frame];
  Run& run = Run::of(call);
  // Finding a thread's stack can mean reading a file, which shallow graphs are spared.
  constexpr int deepest_unchecked = 4;
  if (run.call_depth() + graph_.frames()[frame].depth > deepest_unchecked) expect_stack_room();
  if (!plan.program || run.schedule() == Schedule::dataflow)
    return run_dataflow(dataflow_graph(run), frame, call);

  // A runner that fails is not given back, since its slots are in no known state.
  std::unique_ptr<SampledRunner> pooled = plan.runners.take();
  if (!pooled) pooled = std::make_unique<SampledRunner>(*plan.program, *plan.variants);
  const bool is_whole_run = frame == Frame::root && run.call_depth() == 0;
  is_whole_run ? run_root_with(*pooled, call) : run_with(*pooled, frame, call);
  plan.runners.give_back(std::move(pooled));
}

void Plan::run_root_with(SampledRunner& sampled, KernelCall& call) const {
  Run& run = Run::of(call);
  const auto now = [is_timed = sampled.sharing.is_on_trial()] {
    return is_timed ? Clock::now() : Clock::time_point();
  };
  run.set_shares_short_jobs(sampled.sharing.shares());
  const Clock::time_point start = now();
  run_with(sampled, Frame::root, call);
  sampled.sharing.note_run(run.short_work(), now() - start);
}

void Plan::run_with(SampledRunner& sampled, int frame, KernelCall& call) const {
  const FramePlan& plan = frame_plans_[frame];
  Run& run = Run::of(call);
  sampled.runner.start(call, run);
  if (run.schedule() == Schedule::automatic && plan.overlap) {
    const auto graph = [&]() -> const DataflowGraph& { return dataflow_graph(run); };
    AutomaticRun{frame, run.threads(), *plan.overlap, graph, sampled.runner, sampled.chooser}
        .run_to_end();
    const bool prefers_dataflow = sampled.chooser.next() == ScheduleChooser::Next::dataflow;
    if (plan.prefers_dataflow != prefers_dataflow) plan.prefers_dataflow = prefers_dataflow;
  }
  sampled.runner.finish(call);
}

}  // namespace sluice

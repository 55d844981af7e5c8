#include "executor/dataflow/dataflow.h"

#include "core/support/errors.h"
#include "executor/dataflow/scheduler.h"

namespace sluice {
namespace {

/// It goes on the heap, since recursive calls may nest a thousand schedulers.
std::unique_ptr<Scheduler> scheduler_for(const Scheduler::Setup& setup) {
  return Run::of(setup.call).is_observed() ? observed_scheduler(setup) : sharing_scheduler(setup);
}

}  // namespace

void run_dataflow(const DataflowGraph& graph, int frame, KernelCall& call) {
  if (graph.executable().is_asynchronous(frame) && !Run::of(call).may_block()) {
    throw error("the function '{}' has an asynchronous op, and as a call it would hold its thread",
                graph.executable().function().name)
        .with_fix("let it be inlined, or use a blocking run");
  }
  scheduler_for({graph, frame, call})->run_to_end();
}

std::optional<std::int64_t> continue_in_dataflow(const DataflowGraph& graph, int frame,
                                                 KernelCall& call, std::span<Tensor> inputs,
                                                 std::int64_t first,
                                                 const std::function<bool(std::int64_t)>& goes_on) {
  const std::unique_ptr<Scheduler> scheduler = scheduler_for({graph, frame, call, first});
  constexpr std::int64_t interval = 16;
  std::int64_t ended = 0;
  scheduler->outermost().pause_when([&] { return ++ended % interval == 0 && !goes_on(interval); });
  scheduler->run_to_end();
  // A loop's last iteration only tests its condition.
  const std::int64_t trips = frame == Frame::root ? 1 : ended - 1;
  if (trips > 0 && ended < interval) goes_on(trips);
  return scheduler->outermost().hand_back(inputs);
}

std::function<bool()> start_dataflow(const DataflowGraph& graph, KernelCall& call,
                                     std::function<void()> wake) {
  const std::shared_ptr scheduler = scheduler_for({graph, Frame::root, call, 0, std::move(wake)});
  return [scheduler] { return scheduler->advance(); };
}

}  // namespace sluice

#include "executor/plan/automatic.h"

#include <utility>

#include "executor/dataflow/dataflow.h"

namespace sluice {
namespace {

using Next = ScheduleChooser::Next;

class PaceMeter {
 public:
  /// The mean time of the trips since the last call, or since this was made.
  Cost::Time pace_of(std::int64_t trips) {
    const Clock::time_point before = std::exchange(last_, Clock::now());
    return (last_ - before) / trips;
  }

 private:
  Clock::time_point last_ = Clock::now();
};

}  // namespace

void AutomaticRun::run_to_end() const {
  while (!runner.is_finished()) {
    if (chooser.next() == Next::sample) {
      run_sample();
    } else if (chooser.next() == Next::burst) {
      run_bursts();
    } else {
      run_in_dataflow();
    }
  }
}

bool AutomaticRun::deserves_compiling() const {
  return runner.is_due_to_compile() && model.may_gain_from_compiling();
}

void AutomaticRun::run_sample() const {
  PaceMeter meter;
  runner.run_timed();
  if (frame != Frame::root && runner.is_finished()) return;  // Only the loop's test has run.
  const Cost::Time pace = meter.pace_of(1);
  const bool is_promising = model.favours_dataflow(threads, pace, chooser.compiled_pace());
  chooser.note_sample(pace, is_promising, deserves_compiling());
}

void AutomaticRun::run_bursts() const {
  PaceMeter meter;
  while (!runner.is_finished() && chooser.next() == Next::burst) {
    const int compilations = runner.compilations();
    const std::int64_t trips = runner.run(chooser.burst_length());
    if (trips == 0) continue;
    const Cost::Time pace = meter.pace_of(trips);
    // A pace says little if the frame is about to be compiled, or if it includes compiling.
    if (runner.is_due_to_compile() || runner.compilations() != compilations) continue;
    chooser.note_burst(pace, runner.was_compiled() ? trips : 0);
  }
}

void AutomaticRun::run_in_dataflow() const {
  const DataflowGraph& graph = dataflow_graph();
  PaceMeter meter;
  const auto goes_on = [&](std::int64_t trips) {
    const Cost::Time pace = meter.pace_of(trips);
    runner.earn(pace * trips);
    chooser.note_dataflow(
        pace, model.favours_dataflow(threads, chooser.sampled_pace(), chooser.compiled_pace()),
        threads, deserves_compiling());
    return chooser.next() == Next::dataflow;
  };
  runner.hand_over([&](KernelCall& call, std::span<Tensor> inputs, std::int64_t first) {
    return continue_in_dataflow(graph, frame, call, inputs, first, goes_on);
  });
}

}  // namespace sluice

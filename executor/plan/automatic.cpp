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
  while (!interpreter.is_finished()) {
    if (chooser.next() == Next::sample) {
      run_sample();
    } else if (chooser.next() == Next::burst) {
      run_bursts();
    } else {
      run_in_dataflow();
    }
  }
}

void AutomaticRun::run_sample() const {
  PaceMeter meter;
  interpreter.run_timed_iterations(1);
  if (frame != Frame::root && interpreter.is_finished()) return;  // Only the loop's test has run.
  const Cost::Time pace = meter.pace_of(1);
  chooser.note_sample(pace, model.favours_dataflow(threads));
}

void AutomaticRun::run_bursts() const {
  PaceMeter meter;
  while (!interpreter.is_finished() && chooser.next() == Next::burst) {
    const std::int64_t trips = interpreter.run(chooser.burst_length());
    if (trips > 0) chooser.note_burst(meter.pace_of(trips));
  }
}

void AutomaticRun::run_in_dataflow() const {
  const DataflowGraph& graph = dataflow_graph();
  PaceMeter meter;
  const auto goes_on = [&](std::int64_t trips) {
    const Cost::Time pace = meter.pace_of(trips);
    chooser.note_dataflow(pace, model.favours_dataflow(threads), threads);
    return chooser.next() == Next::dataflow;
  };
  interpreter.hand_over([&](KernelCall& call, std::span<Tensor> inputs, std::int64_t first) {
    return continue_in_dataflow(graph, frame, call, inputs, first, goes_on);
  });
}

}  // namespace sluice

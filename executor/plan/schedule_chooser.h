#pragma once

#include <cstdint>
#include <optional>

#include "executor/runtime/operation.h"

namespace sluice {

/// Chooses how the automatic schedule runs the next iterations of a frame, from the *pace* of the
/// last ones: the time of a trip. It reads no clock itself. What it learns lasts from run to run.
///
/// The OverlapModel only proposes dataflow. It cannot know
/// what moving data between cores costs, so dataflow stays only while it is measured to be
/// faster. Any change takes two measurements in a row, since one may be cold or interrupted.
class ScheduleChooser {
 public:
  enum class Next : std::uint8_t {
    sample,    ///< Run one iteration in the baseline and time each operation, which is slow.
    burst,     ///< Run burst_length() iterations, or a compiled stretch, and time only the whole.
    dataflow,  ///< Pass tokens, and report the pace now and then.
  };

  Next next() const { return next_; }
  std::int64_t burst_length() const { return burst_length_; }
  Cost::Time sampled_pace() const { return sampled_pace_; }
  /// That of the last burst, if it was compiled.
  std::optional<Cost::Time> compiled_pace() const { return compiled_pace_; }

  // One for each value of next(). `is_promising` is the verdict of the model.
  void note_sample(Cost::Time pace, bool is_promising, bool is_due_to_compile = false);
  void note_burst(Cost::Time pace, std::int64_t compiled_trips = 0);
  void note_dataflow(Cost::Time pace, bool is_promising, int threads,
                     bool is_due_to_compile = false);

 private:
  /// Counts a measurement, and tells whether it completes the case for a change.
  bool vote(bool is_for_change, Cost::Time pace);
  void compare_afresh(bool is_due_to_compile);
  void go_on_with(Next next);

  Next next_ = Next::sample;
  /// The bursts or reports since next_ was set. A long compiled stretch counts as several.
  std::int64_t age_ = 0;
  std::int64_t burst_length_ = 1;
  int votes_ = 0;
  /// The best pace among the votes; the sequential one; and dataflow's, when it last proved slower.
  Cost::Time voted_pace_{}, sequential_pace_{}, losing_pace_{};
  Cost::Time sampled_pace_{1};
  std::optional<Cost::Time> compiled_pace_;
  /// Whether the next burst is only to be compared with dataflow.
  bool is_on_trial_ = false;
};

}  // namespace sluice

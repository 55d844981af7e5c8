#include "executor/plan/schedule_chooser.h"

#include <algorithm>
#include <utility>

namespace sluice {

void ScheduleChooser::note_sample(Cost::Time pace, bool is_promising, bool is_due_to_compile) {
  // Compiled code gets its trial first, unless the few trips of that would be long to wait for.
  constexpr std::chrono::milliseconds long_trip(2);
  const bool is_for_change = is_promising && compiled_pace_.value_or(pace) > losing_pace_;
  sampled_pace_ = std::max(pace, Cost::Time(1));
  losing_pace_ -= losing_pace_ / 16;  // In the end dataflow gets another chance.
  if (vote(is_for_change, pace)) {
    sequential_pace_ = compiled_pace_.value_or(voted_pace_);
    const bool compiles_first = is_due_to_compile && voted_pace_ < long_trip;
    compiles_first ? compare_afresh(true) : go_on_with(Next::dataflow);
  } else if (!is_for_change) {
    go_on_with(Next::burst);
  }
}

void ScheduleChooser::note_burst(Cost::Time pace, std::int64_t compiled_trips) {
  // A burst lasts for about a hundred readings of the clock, and no longer, since until it ends
  // nobody notices that the trips have become costly.
  constexpr Cost::Time burst_time(2'500);
  constexpr std::int64_t shortest_burst = 4;
  constexpr std::int64_t longest_burst = 64;
  constexpr int bursts_between_samples = 64;
  burst_length_ = std::clamp<std::int64_t>(burst_time / std::max(pace, Cost::Time(1)),
                                           shortest_burst, longest_burst);
  const bool could_overlap = pace >= 2 * Cost::medium;
  const bool has_slowed = 2 * pace > 3 * sequential_pace_;
  // Dataflow lost on work that is no more, so the next costly trips deserve a trial of their own.
  if (2 * pace < sequential_pace_) losing_pace_ = {};
  age_ += std::max<std::int64_t>(compiled_trips * pace / (shortest_burst * sampled_pace_), 1);
  compiled_pace_ = compiled_trips > 0 ? std::optional(pace) : std::nullopt;
  const bool ends_trial = std::exchange(is_on_trial_, false);
  if (could_overlap && (has_slowed || ends_trial || age_ >= bursts_between_samples)) {
    sequential_pace_ = pace;
    go_on_with(Next::sample);
  }
  sequential_pace_ = std::min(sequential_pace_, pace);
}

void ScheduleChooser::note_dataflow(Cost::Time pace, bool is_promising, int threads,
                                    bool is_due_to_compile) {
  constexpr int reports_before_compiling = 2;
  constexpr int reports_between_samples = 256;
  const bool is_slower = pace > sequential_pace_;
  // Threads alone cannot explain this, so the work has changed, and the comparison is out of date.
  const bool is_too_fast = 2 * threads * pace < sequential_pace_;
  if (vote(is_slower || is_too_fast || !is_promising, pace)) {
    losing_pace_ = is_slower ? voted_pace_ : Cost::Time();
    // A sample would be slowed by data in other cores' caches. A burst sees if the work has grown.
    is_slower ? go_on_with(Next::burst) : compare_afresh(false);
  } else if (++age_ >= (is_due_to_compile ? reports_before_compiling : reports_between_samples)) {
    compare_afresh(is_due_to_compile);
  }
}

/// A sample does not show the pace of compiled code, so that needs a burst first.
void ScheduleChooser::compare_afresh(bool is_due_to_compile) {
  is_on_trial_ = is_due_to_compile || compiled_pace_.has_value();
  go_on_with(is_on_trial_ ? Next::burst : Next::sample);
}

bool ScheduleChooser::vote(bool is_for_change, Cost::Time pace) {
  constexpr int quorum = 2;
  voted_pace_ = votes_ == 0 ? pace : std::min(voted_pace_, pace);
  votes_ = is_for_change ? votes_ + 1 : 0;
  return votes_ == quorum;
}

void ScheduleChooser::go_on_with(Next next) {
  next_ = next;
  age_ = votes_ = 0;
}

}  // namespace sluice

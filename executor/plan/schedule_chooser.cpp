#include "executor/plan/schedule_chooser.h"

#include <algorithm>

namespace sluice {

void ScheduleChooser::note_sample(Cost::Time pace, bool is_promising) {
  const bool is_for_change = is_promising && pace > losing_pace_;
  losing_pace_ -= losing_pace_ / 16;  // In the end dataflow gets another chance.
  if (vote(is_for_change, pace)) {
    interpreted_pace_ = voted_pace_;
    go_on_with(Next::dataflow);
  } else if (!is_for_change) {
    go_on_with(Next::burst);
  }
}

void ScheduleChooser::note_burst(Cost::Time pace) {
  // A burst lasts for about a hundred readings of the clock, and no longer, since until it ends
  // nobody notices that the trips have become costly.
  constexpr Cost::Time burst_time(2'500);
  constexpr std::int64_t shortest_burst = 4;
  constexpr std::int64_t longest_burst = 64;
  constexpr int bursts_between_samples = 64;
  burst_length_ = std::clamp<std::int64_t>(burst_time / std::max(pace, Cost::Time(1)),
                                           shortest_burst, longest_burst);
  const bool could_overlap = pace >= 2 * Cost::medium;
  const bool has_slowed = 2 * pace > 3 * interpreted_pace_;
  if (could_overlap && (has_slowed || ++age_ >= bursts_between_samples)) {
    interpreted_pace_ = pace;
    go_on_with(Next::sample);
  }
  interpreted_pace_ = std::min(interpreted_pace_, pace);
}

void ScheduleChooser::note_dataflow(Cost::Time pace, bool is_promising, int threads) {
  constexpr int reports_between_samples = 256;
  const bool is_slower = pace > interpreted_pace_;
  // Threads alone cannot explain this, so the work has changed, and the comparison is out of date.
  const bool is_too_fast = 2 * threads * pace < interpreted_pace_;
  if (vote(is_slower || is_too_fast || !is_promising, pace)) {
    losing_pace_ = is_slower ? voted_pace_ : Cost::Time();
    // A sample would be slowed by data in other cores' caches. If the work has grown, a burst sees
    // it.
    go_on_with(is_slower ? Next::burst : Next::sample);
  } else if (++age_ >= reports_between_samples) {
    go_on_with(Next::sample);
  }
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

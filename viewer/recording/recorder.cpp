#include "viewer/recording/recorder.h"

namespace sluice {

int Iterations::number_of(const Tag& tag) {
  int number = 0;
  for (const FrameIteration& part : tag) {
    const auto [entry, is_new] = numbers_.try_emplace({number, part.iteration, part.frame},
                                                      static_cast<int>(entries_.size()));
    if (is_new) entries_.push_back({number, part});
    number = entry->second;
  }
  return number;
}

Recording Recorder::record(const ObservedRun& run) {
  std::optional<Error> failure;
  try {
    run(*this);
  } catch (const Error& thrown) {
    if (!has_begun_) throw;
    const bool is_own = is_cut_ && stops_when_cut_ && thrown.kind() == Error::Kind::stopped;
    if (!is_own) failure = thrown;
  }
  if (!has_begun_) {
    throw Error("no run was observed").with_fix("give the observer to a run, in its RunOptions");
  }
  return {text(failure), is_cut_, failure};
}

void Recorder::forget_events() {
  event_count_ = 0;
  is_cut_ = false;
}

bool Recorder::admit_event() {
  is_cut_ = ++event_count_ > options_.max_events;
  if (is_cut_ && stops_when_cut_) throw Error("the recording is full", Error::Kind::stopped);
  return !is_cut_;
}

}  // namespace sluice

#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <utility>
#include <vector>

#include "viewer/recording/events.h"

namespace sluice {

/// What a page needs in order to start in the middle of a run: the last few firings, and the
/// earlier events of the iterations that were still open then. Those say which tokens were waiting.
/// An iteration fires each node at most once, so this does not grow with the length of the run.
class Backlog {
 public:
  /// Keeps that many firings, each with the events that follow it.
  explicit Backlog(std::int64_t capacity) : capacity_(capacity) {}

  void add(RunEvent event);
  /// How many firings came before those that are kept.
  std::int64_t skipped() const { return skipped_; }
  EventWriter written() const;

 private:
  struct TagOrder {
    bool operator()(const Tag& a, const Tag& b) const;
  };

  void retire_oldest();

  std::int64_t capacity_;
  std::int64_t kept_ = 0, skipped_ = 0;
  std::deque<RunEvent> recent_;
  /// By iteration, each with its position in the run.
  std::map<Tag, std::vector<std::pair<std::int64_t, RunEvent>>, TagOrder> earlier_;
  std::int64_t retired_ = 0;
};

}  // namespace sluice

#pragma once

#include <algorithm>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "executor/plan/planner.h"

namespace sluice {

/// The key of the cache: the names that were passed to Executor::run() or prepare().
struct RunNames {
  std::vector<std::string> feeds, fetches, targets;

  friend std::strong_ordering operator<=>(const RunNames&, const RunNames&) = default;
};

/// An LRU cache of an executor's plans. One that is evicted lives on for the runs and PreparedRuns
/// that hold it. Several threads may use the cache at once.
class PlanCache {
 public:
  using Entry = std::shared_ptr<const PlannedRun>;

  /// The plan, or null.
  Entry find(const RunNames& names) {
    const std::scoped_lock lock(mutex_);
    const auto found = plans_.find(names);
    if (found == plans_.end()) return nullptr;
    found->second.last_use = ++uses_;
    return found->second.run;
  }

  /// Returns the plan that is then cached: this one, unless another thread added one first.
  Entry add(RunNames names, Entry run) {
    Entry evicted;  // It is destroyed after the lock is released, since that can be slow.
    const std::scoped_lock lock(mutex_);
    Entry cached =
        plans_.try_emplace(std::move(names), Cached{std::move(run), ++uses_}).first->second.run;
    if (plans_.size() > capacity) {
      const auto last_use = [](const auto& plan) { return plan.second.last_use; };
      evicted =
          std::move(plans_.extract(std::ranges::min_element(plans_, {}, last_use)).mapped().run);
    }
    return cached;
  }

 private:
  static constexpr std::size_t capacity = 128;

  struct Cached {
    Entry run;
    std::uint64_t last_use;
  };

  std::mutex mutex_;
  std::map<RunNames, Cached> plans_;
  std::uint64_t uses_ = 0;
};

}  // namespace sluice

#include "executor/plan/plan_cache.h"

#include <algorithm>

namespace sluice {

PlanCache::Entry PlanCache::find(const RunNames& names) {
  const std::scoped_lock lock(mutex_);
  const auto found = plans_.find(names);
  if (found == plans_.end()) return nullptr;
  found->second.last_use = ++uses_;
  return found->second.run;
}

PlanCache::Entry PlanCache::add(RunNames names, Entry run) {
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

}  // namespace sluice

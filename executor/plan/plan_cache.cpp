#include "executor/plan/plan_cache.h"

namespace sluice {

PlanCache::Entry PlanCache::find(const RunNames& names) {
  const std::scoped_lock lock(mutex_);
  const auto found = places_.find(names);
  if (found == places_.end()) return nullptr;
  recency_.splice(recency_.begin(), recency_, found->second.recency);
  return found->second.run;
}

PlanCache::Entry PlanCache::add(RunNames names, Entry run) {
  Entry evicted;  // It is destroyed after the lock is released, since that can be slow.
  Recency newest(1);
  const std::scoped_lock lock(mutex_);
  const auto [place, is_new] =
      places_.try_emplace(std::move(names), Place{std::move(run), newest.begin()});
  if (is_new) {
    newest.front() = &place->first;
    recency_.splice(recency_.begin(), newest);
  }
  if (places_.size() > capacity) {
    evicted = std::move(places_.extract(*recency_.back()).mapped().run);
    recency_.pop_back();
  }
  return place->second.run;
}

}  // namespace sluice

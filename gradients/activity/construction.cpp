#include "gradients/activity/construction.h"

#include <algorithm>
#include <utility>

namespace sluice {

void ConstructionLog::note(ConstructionStep step, std::size_t first_id) {
  // The sweep over a function adds to another graph, and is part of its caller's step.
  if (graph_ == nullptr || (step.subject != nullptr && &step.subject->graph() != graph_)) return;
  while (seen_ < graph_->nodes().size()) unclaimed_.push_back(static_cast<int>(seen_++));
  const auto first = std::ranges::lower_bound(unclaimed_, static_cast<int>(first_id));
  if (first == unclaimed_.end()) return;
  step.added.assign(first, unclaimed_.end());
  unclaimed_.erase(first, unclaimed_.end());
  steps_.push_back(std::move(step));
}

}  // namespace sluice

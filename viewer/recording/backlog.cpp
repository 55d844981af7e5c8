#include "viewer/recording/backlog.h"

#include <algorithm>
#include <tuple>

namespace sluice {

bool Backlog::TagOrder::operator()(const Tag& a, const Tag& b) const {
  const auto key = [](const FrameIteration& part) { return std::tie(part.iteration, part.frame); };
  return std::ranges::lexicographical_compare(a, b, {}, key, key);
}

void Backlog::add(RunEvent event) {
  if (event.kind == RunEvent::Kind::fired) ++kept_;
  recent_.push_back(std::move(event));
  while (!recent_.empty() && (kept_ > capacity_ || recent_.front().kind != RunEvent::Kind::fired))
    retire_oldest();
}

void Backlog::retire_oldest() {
  RunEvent& event = recent_.front();
  if (event.kind == RunEvent::Kind::fired) {
    --kept_;
    ++skipped_;
  }
  if (event.kind == RunEvent::Kind::ended) {
    earlier_.erase(event.tag);
  } else {
    auto& events = earlier_[event.tag];
    events.emplace_back(retired_++, std::move(event));
  }
  recent_.pop_front();
}

EventWriter Backlog::written() const {
  std::map<std::int64_t, const RunEvent*> in_order;
  for (const auto& [tag, events] : earlier_) {
    for (const auto& [position, event] : events) in_order.emplace(position, &event);
  }
  EventWriter writer;
  for (const auto& [position, event] : in_order) writer.add_earlier(*event);
  for (const RunEvent& event : recent_) writer.add(event);
  return writer;
}

}  // namespace sluice

#include "executor/dataflow/iterations.h"

#include <algorithm>
#include <mutex>

namespace sluice {

Iteration::Iteration(FrameInstance& owner)
    : instance(owner), inputs(owner.layout().input_count), arrivals(owner.layout().counter_count) {
  for (const FrameLayout* child : owner.layout().children)
    children.push_back(std::make_unique<FrameInstance>(*child, this));
}

Tag tag_of(const Iteration& iteration) {
  Tag tag;
  for (const Iteration* at = &iteration; at != nullptr; at = at->instance.parent()) {
    const Frame& frame = *at->instance.layout().frame;
    if (frame.depth > 0) tag.push_back({frame.name, at->number});
  }
  std::ranges::reverse(tag);
  return tag;
}

FrameInstance::FrameInstance(const FrameLayout& layout, Iteration* parent,
                             std::int64_t first_iteration)
    : layout_(layout),
      parent_(parent),
      live_exits_(layout.exits.size()),
      next_number_(first_iteration),
      most_open_(layout.frame->parallel_iterations) {}

FrameInstance::Destination FrameInstance::first_iteration() {
  const std::scoped_lock lock(mutex_);
  if (first_ != nullptr) return {first_};
  constants_.reserve(layout_.enters.size());  // Iterations read them without the lock.
  // The root frame has no Enters, and is held by whoever starts it.
  first_ = &open(std::max<std::int64_t>(std::ssize(layout_.enters), 1));
  return {first_, true};
}

Iteration& FrameInstance::add_constant(const Vertex& enter, const Tensor& token) {
  const std::scoped_lock lock(mutex_);
  constants_.push_back({&enter, token});
  return *newest_;
}

FrameInstance::Destination FrameInstance::open_or_defer(const Iteration& from, const Vertex& sender,
                                                        Tensor& token) {
  const std::scoped_lock lock(mutex_);
  if (&from != newest_) return {from.next.load(std::memory_order_relaxed)};
  if (open_count_ < most_open_) return {&open(1), true};
  deferred_.push_back({&sender, std::move(token)});
  return {};
}

Iteration& FrameInstance::open(std::int64_t holds) {
  if (spare_.empty()) {
    spare_.push_back(storage_.emplace_back(std::make_unique<Iteration>(*this)).get());
  }
  Iteration& iteration = *spare_.back();
  spare_.pop_back();
  iteration.number = next_number_++;
  iteration.holds.set(holds);
  iteration.constants = constants_;
  iteration.variables.swap(deferred_);
  if (newest_ != nullptr) newest_->next.store(&iteration, std::memory_order_release);
  newest_ = &iteration;
  ++open_count_;
  return iteration;
}

FrameInstance::Succession FrameInstance::retire(Iteration& oldest) {
  if (layout_.can_starve) discard_tokens(oldest.inputs);
  for (Counter& arrived : oldest.arrivals) arrived.set(0);
  Iteration* const next = oldest.next.load(std::memory_order_acquire);
  oldest.next.store(nullptr, std::memory_order_relaxed);
  const bool pauses = should_pause_ && most_open_ > 0 && should_pause_();

  const std::scoped_lock lock(mutex_);
  if (pauses) most_open_ = 0;
  spare_.push_back(&oldest);
  if (--open_count_ == 0) newest_ = nullptr;
  Iteration* const opened = !deferred_.empty() && open_count_ < most_open_ ? &open(1) : nullptr;
  return {next != nullptr ? next : opened, opened};
}

void FrameInstance::reset() {
  for (Counter& count : live_exits_) count.set(0);
  constants_.clear();
  first_ = nullptr;
  next_number_ = 0;
}

std::optional<std::int64_t> FrameInstance::hand_back(std::span<Tensor> inputs) {
  if (deferred_.empty()) return std::nullopt;
  for (auto& [enter, value] : constants_) inputs[enter->position] = std::move(value);
  for (const auto& [sender, value] : deferred_) {
    for (const Vertex* enter : sender->variables) inputs[enter->position] = value;
  }
  return next_number_;
}

}  // namespace sluice

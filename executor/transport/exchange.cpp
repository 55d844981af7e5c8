#include "executor/transport/exchange.h"

#include <thread>

#include "control_flow/partition/partition.h"
#include "executor/transport/in_process_rendezvous.h"

namespace sluice {
namespace {

/// Each process greets the next, so that one with another graph is found even if it sends no token.
const TransferKey greeting_key = {};

TransferKey key_of(const Node& node, const Tag& tag) {
  TransferKey key = {node.attr<std::int64_t>(edge_attr)};
  for (const FrameIteration& level : tag) key.push_back(level.iteration);
  return key;
}

/// Spins until `is_done`, and sleeps only in a long wait, since most are shorter than a sleep.
void poll_until(const Run& run, const std::function<bool()>& is_done) {
  constexpr std::chrono::milliseconds eager_time(2);
  constexpr std::chrono::microseconds nap(50);
  const Clock::time_point start = Clock::now();
  while (!is_done()) {
    run.check();
    if (Clock::now() - start < eager_time) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(nap);
    }
  }
}

}  // namespace

Exchange::Exchange(Resources& resources, std::uint64_t fingerprint)
    : resources_(resources),
      fingerprint_(fingerprint),
      own_rendezvous_(resources.rendezvous != nullptr ? nullptr : in_process_rendezvous()),
      rendezvous_(own_rendezvous_ ? *own_rendezvous_ : *resources.rendezvous) {
  if (!own_rendezvous_ && resources.is_rendezvous_taken.exchange(true)) {
    throw Error("another run is using the rendezvous, or has failed and left it out of step")
        .with_fix("make one run at a time, and after a failure start every process afresh");
  }
  rendezvous_.send((rendezvous_.rank() + 1) % rendezvous_.size(),
                   encode_transfer({fingerprint_, greeting_key}));
}

void Exchange::send(const Node& node, const Tag& tag, const Tensor& token) {
  std::string message = encode_transfer({fingerprint_, key_of(node, tag), token});
  const std::scoped_lock lock(mutex_);
  rendezvous_.send(static_cast<int>(node.attr<std::int64_t>(peer_attr)), std::move(message));
}

void Exchange::receive(const Node& node, const Tag& tag, const Completion& done) {
  TransferKey key = key_of(node, tag);
  const std::scoped_lock lock(mutex_);
  if (auto early = unclaimed_.extract(key)) return done.succeed(std::move(early.mapped()));
  waiting_.emplace(std::move(key), done);
}

void Exchange::deliver() {
  const std::scoped_lock lock(mutex_);
  while (const std::optional<std::string> message = rendezvous_.receive()) {
    Transfer transfer = decode_transfer(*message, resources_.memory.get());
    if (transfer.fingerprint != fingerprint_) {
      throw Error("another process is making a different run")
          .with_fix("give every process the same graph, placement, feeds and fetches");
    }
    if (const auto receiver = waiting_.extract(transfer.key)) {
      receiver.mapped().succeed(std::move(transfer.token));
    } else {
      unclaimed_.emplace(std::move(transfer.key), std::move(transfer.token));
    }
  }
}

bool Exchange::awaits_another_process() {
  const std::scoped_lock lock(mutex_);
  return !waiting_.empty() && rendezvous_.size() > 1;
}

void Exchange::deliver_until(const Run& run, const std::function<bool()>& is_enough) {
  poll_until(run, [&] {
    deliver();
    return is_enough() || !awaits_another_process();
  });
}

void Exchange::finish(const Run& run) {
  poll_until(run, [&] {
    deliver();
    return unclaimed_.contains(greeting_key);
  });
  // Nothing is fetched from here on, since it would be for the next run.
  poll_until(run, [&] { return rendezvous_.have_all_finished(); });
  if (!own_rendezvous_) resources_.is_rendezvous_taken = false;
}

}  // namespace sluice

#pragma once

/// The implementation of MemoryBudget, kept out of a header that nearly every file includes.

#include <array>
#include <atomic>
#include <cstddef>
#include <thread>

#include "core/values/idle_blocks.h"
#include "core/values/memory.h"

namespace sluice {

/// For sections of a few instructions, where a mutex would cost more than they do.
class SpinLock {
 public:
  void lock() {
    while (is_held_.exchange(true, std::memory_order_acquire)) wait();
  }
  void unlock() { is_held_.store(false, std::memory_order_release); }

 private:
  [[gnu::cold]] void wait() const {
    for (int spins = 0; is_held_.load(std::memory_order_relaxed); ++spins) {
      if (spins > 1000) std::this_thread::yield();  // Its holder may have lost its core.
    }
  }

  std::atomic<bool> is_held_ = false;
};

/// Counts bytes, and recycles blocks. So that threads do not contend for the count, each has a
/// *purse*: some bytes and small blocks that it has given back, and may take again without asking.
/// The ledger counts those bytes as used, and calls them in before it refuses anything. So the
/// limit is exact, while the peak may include the purses of the other threads.
class Ledger : public MemoryBudget {
 public:
  Ledger(std::size_t limit, bool recycles);
  Ledger(const Ledger&) = delete;
  Ledger& operator=(const Ledger&) = delete;

  static Ledger& of(const MemoryBudget& budget) {
    return static_cast<Ledger&>(const_cast<MemoryBudget&>(budget));
  }

  std::size_t peak_bytes();
  double share_in_use();
  // These three throw Error past the limit.
  void expect_room(std::size_t bytes);
  void charge(std::size_t bytes);
  void* allocate(std::size_t bytes);
  /// Takes bytes back, and the block if allocate() gave one for them.
  void refund(std::size_t bytes, void* block = nullptr) noexcept;
  void disown();

 private:
  struct alignas(64) Purse {
    SpinLock lock;  // Taken after the ledger's, if both are. Threads may have to share a purse.
    std::size_t bytes = 0;
    bool is_closed = false;
    IdleBlocks idle;
  };
  static constexpr int purse_bits = 6;

  ~Ledger();

  std::atomic<Purse*>& own_purse();
  void* allocate_anew(std::size_t bytes);
  void refund_to_ledger(std::size_t bytes, void* block) noexcept;
  // The lock must be held for the rest.
  /// Takes back a purse's bytes; and its blocks too.
  void call_in(Purse* purse);
  void empty(Purse* purse);
  void make_room(std::size_t bytes);
  void count(std::size_t bytes);
  void limit_idle();

  const std::size_t limit_;
  const bool recycles_;
  std::array<std::atomic<Purse*>, 1 << purse_bits> purses_ = {};
  alignas(64) SpinLock lock_;  // Guards all that follows, and the making of purses.
  std::size_t room_for_idle_;
  std::size_t used_ = 0, peak_ = 0;
  bool is_disowned_ = false;
  IdleBlocks idle_;
};

}  // namespace sluice

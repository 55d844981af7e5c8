#include "core/values/memory.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <thread>

#include <sys/resource.h>
#include <unistd.h>

#include "core/support/cgroup.h"
#include "core/support/errors.h"
#include "core/values/idle_blocks.h"

namespace sluice {
namespace {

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

/// The implementation of MemoryBudget, kept out of a header that nearly every file includes.
class Ledger : public MemoryBudget {
 public:
  Ledger(std::size_t limit, bool recycles)
      : limit_(limit), recycles_(recycles), room_for_idle_(recycles ? most_idle_bytes : 0) {}

  static Ledger& of(MemoryBudget& budget) { return static_cast<Ledger&>(budget); }
  static const Ledger& of(const MemoryBudget& budget) { return static_cast<const Ledger&>(budget); }

  std::size_t peak_bytes() const {
    const std::scoped_lock lock(lock_);
    return peak_;
  }

  void expect_room(std::size_t bytes) const {
    const std::scoped_lock lock(lock_);
    if (bytes > limit_ - used_) refuse(bytes);
  }

  void charge(std::size_t bytes) {
    const std::scoped_lock lock(lock_);
    count(bytes);
    limit_idle();
  }

  void* allocate(std::size_t bytes) {
    {
      const std::scoped_lock lock(lock_);
      count(bytes);
      if (void* block = idle_.take(bytes)) return block;
      limit_idle();
    }
    void* block = ::operator new(recycles_ ? IdleBlocks::size_for(bytes) : bytes, std::nothrow);
    if (block != nullptr) return block;
    refund(bytes);
    throw std::bad_alloc();
  }

  /// Takes bytes back, and the block if allocate() gave one for them.
  void refund(std::size_t bytes, void* block = nullptr) noexcept {
    std::unique_lock lock(lock_);
    used_ -= bytes;
    if (block != nullptr && idle_.bytes() + bytes <= room_for_idle_) {
      return idle_.keep(block, bytes);
    }
    const bool is_done = is_disowned_ && used_ == 0;
    lock.unlock();
    ::operator delete(block);
    if (is_done) delete this;
  }

  void disown() {
    std::unique_lock lock(lock_);
    is_disowned_ = true;
    room_for_idle_ = 0;
    idle_.clear();
    const bool is_done = used_ == 0;
    lock.unlock();
    if (is_done) delete this;
  }

 private:
  static constexpr std::size_t most_idle_bytes = std::size_t{256} << 20;

  void count(std::size_t bytes) {
    if (bytes > limit_ - used_) refuse(bytes);
    used_ += bytes;
    peak_ = std::max(peak_, used_);
  }

  /// Idle blocks must not take the process past the limit, nor pile up as a tensor grows.
  void limit_idle() {
    constexpr std::size_t allowance = 32 << 20;  // A run with many sizes needs blocks of each.
    if (idle_.bytes() > std::min(limit_ - used_, 4 * peak_ + allowance)) idle_.clear();
  }

  [[noreturn]] void refuse(std::size_t bytes) const {
    throw Error(fmt::format("{} more bytes, with {} in use, would pass the memory limit of {}",
                            bytes, used_, limit_),
                Error::Kind::out_of_memory)
        .with_fix("check the sizes that lead here, or raise the limit (--max-memory)");
  }

  const std::size_t limit_;
  const bool recycles_;
  mutable SpinLock lock_;  // Guards all that follows.
  std::size_t room_for_idle_;
  std::size_t used_ = 0, peak_ = 0;
  bool is_disowned_ = false;
  IdleBlocks idle_;
};

/// What lies before each Budgeted object.
struct alignas(std::max_align_t) BlockHeader {
  MemoryBudget* budget;
  std::size_t bytes;
};

}  // namespace

std::size_t default_memory_limit() {
  auto available = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0) {
    available = std::min<std::size_t>(available, limit.rlim_cur);
  }
  available = std::min(available, cgroup_memory_limit().value_or(available));
  return available / 5 * 4;
}

MemoryBudget::Owner MemoryBudget::create(std::size_t limit, bool recycles) {
  return Owner(new Ledger(limit, recycles));
}

void MemoryBudget::Disown::operator()(MemoryBudget* budget) const { Ledger::of(*budget).disown(); }

void MemoryBudget::check(std::size_t bytes) const { Ledger::of(*this).expect_room(bytes); }

std::size_t MemoryBudget::peak() const { return Ledger::of(*this).peak_bytes(); }

void Charge::grow(std::size_t bytes) {
  if (budget_ != nullptr && bytes != 0) Ledger::of(*budget_).charge(bytes);
  bytes_ += bytes;
}

void Charge::shrink(std::size_t bytes) noexcept {
  if (budget_ != nullptr && bytes != 0) Ledger::of(*budget_).refund(bytes);
  bytes_ -= bytes;
}

void* Budgeted::operator new(std::size_t size, MemoryBudget* budget, std::size_t spare) {
  const std::size_t bytes = sizeof(BlockHeader) + size + spare;
  void* block = budget != nullptr ? Ledger::of(*budget).allocate(bytes) : ::operator new(bytes);
  return new (block) BlockHeader{budget, bytes} + 1;
}

void Budgeted::operator delete(void* object, MemoryBudget* /*budget*/, std::size_t /*spare*/) {
  operator delete(object);
}

void Budgeted::operator delete(void* object) {
  BlockHeader* header = static_cast<BlockHeader*>(object) - 1;
  if (header->budget == nullptr) return ::operator delete(header);
  Ledger::of(*header->budget).refund(header->bytes, header);
}

}  // namespace sluice

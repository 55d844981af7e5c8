#include "core/values/ledger.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <mutex>
#include <new>
#include <utility>

#include <pthread.h>
#include <sys/mman.h>

#include "core/support/errors.h"

namespace sluice {
namespace {

/// A first run spends much of its time in page faults, and one call for a whole block takes little
/// over half as long. It is only advice, which an older system ignores.
void* with_pages_mapped(void* block, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_POPULATE_WRITE
  constexpr std::size_t page = 4096;
  constexpr std::size_t least = 16 * page;
  constexpr std::size_t most = 4096 * page;
  void* first = block;
  if (bytes >= least && bytes <= most && std::align(page, page, first, bytes) != nullptr) {
    madvise(first, bytes / page * page, MADV_POPULATE_WRITE);
  }
#endif
  return block;
}

constexpr std::size_t most_idle_bytes = std::size_t{256} << 20;
/// Of each: the bytes that it may take again, and those of its blocks.
constexpr std::size_t most_in_purse = std::size_t{256} << 10;

}  // namespace

Ledger::Ledger(std::size_t limit, bool recycles)
    : limit_(limit), recycles_(recycles), room_for_idle_(recycles ? most_idle_bytes : 0) {}

Ledger::~Ledger() {
  for (const Purse* purse : purses_) delete purse;
}

std::atomic<Ledger::Purse*>& Ledger::own_purse() {
  constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15;  // Fibonacci hashing.
  return purses_[static_cast<std::uint64_t>(pthread_self()) * golden_ratio >> (64 - purse_bits)];
}

std::size_t Ledger::peak_bytes() {
  const std::scoped_lock lock(lock_);
  return peak_;
}

double Ledger::share_in_use() {
  const std::scoped_lock lock(lock_);
  return static_cast<double>(used_) / static_cast<double>(limit_);
}

void Ledger::expect_room(std::size_t bytes) {
  const std::scoped_lock lock(lock_);
  make_room(bytes);
}

void Ledger::charge(std::size_t bytes) {
  if (Purse* purse = own_purse().load(std::memory_order_acquire)) {
    const std::scoped_lock lock(purse->lock);
    if (purse->bytes >= bytes) {
      purse->bytes -= bytes;
      return;
    }
  }
  const std::scoped_lock lock(lock_);
  count(bytes);
  limit_idle();
}

void* Ledger::allocate(std::size_t bytes) {
  void* block = nullptr;
  if (Purse* purse = own_purse().load(std::memory_order_acquire)) {
    const std::scoped_lock lock(purse->lock);
    block = purse->idle.take(bytes);
    if (block != nullptr && purse->bytes >= bytes) {
      purse->bytes -= bytes;
      return block;
    }
  }
  try {
    const std::scoped_lock lock(lock_);
    count(bytes);
    if (block == nullptr) block = idle_.take(bytes);
    if (block == nullptr) limit_idle();
  } catch (...) {
    ::operator delete(block);
    throw;
  }
  return block != nullptr ? block : allocate_anew(bytes);
}

void* Ledger::allocate_anew(std::size_t bytes) {
  void* block = ::operator new(recycles_ ? IdleBlocks::size_for(bytes) : bytes, std::nothrow);
  if (block != nullptr) return with_pages_mapped(block, bytes);
  refund(bytes);
  throw std::bad_alloc();
}

void Ledger::refund(std::size_t bytes, void* block) noexcept {
  if (!recycles_) ::operator delete(std::exchange(block, nullptr));
  if (Purse* purse = own_purse().load(std::memory_order_acquire)) {
    const std::scoped_lock lock(purse->lock);
    if (std::max(purse->bytes, purse->idle.bytes()) + bytes <= most_in_purse && !purse->is_closed) {
      purse->bytes += bytes;
      if (block != nullptr) purse->idle.keep(block, bytes);
      return;
    }
  }
  refund_to_ledger(bytes, block);
}

void Ledger::refund_to_ledger(std::size_t bytes, void* block) noexcept {
  std::unique_lock lock(lock_);
  used_ -= bytes;
  if (block != nullptr && idle_.bytes() + bytes <= room_for_idle_) {
    idle_.keep(std::exchange(block, nullptr), bytes);
  }
  std::atomic<Purse*>& purse = own_purse();
  if (purse == nullptr && !is_disowned_) purse = new (std::nothrow) Purse;
  if (bytes <= most_in_purse / 4) empty(purse);  // It is full, perhaps of sizes no longer wanted.
  const bool is_done = is_disowned_ && used_ == 0;
  lock.unlock();
  ::operator delete(block);
  if (is_done) delete this;
}

void Ledger::disown() {
  std::unique_lock lock(lock_);
  is_disowned_ = true;
  room_for_idle_ = 0;
  for (Purse* purse : purses_) empty(purse);
  idle_.clear();
  const bool is_done = used_ == 0;
  lock.unlock();
  if (is_done) delete this;
}

void Ledger::call_in(Purse* purse) {
  if (purse == nullptr) return;
  const std::scoped_lock lock(purse->lock);
  used_ -= std::exchange(purse->bytes, 0);
}

void Ledger::empty(Purse* purse) {
  if (purse == nullptr) return;
  const std::scoped_lock lock(purse->lock);
  used_ -= std::exchange(purse->bytes, 0);
  purse->is_closed = is_disowned_;
  if (idle_.bytes() + purse->idle.bytes() > room_for_idle_) return purse->idle.clear();
  purse->idle.drain([&](void* block, std::size_t size) { idle_.keep(block, size); });
}

void Ledger::make_room(std::size_t bytes) {
  if (bytes <= limit_ - used_) return;
  for (Purse* purse : purses_) call_in(purse);
  if (bytes <= limit_ - used_) return;
  throw Error(fmt::format("{} more bytes, with {} in use, would pass the memory limit of {}", bytes,
                          used_, limit_),
              Error::Kind::out_of_memory)
      .with_fix("check the sizes that lead here, or raise the limit");
}

void Ledger::count(std::size_t bytes) {
  if (used_ + bytes > peak_) call_in(own_purse());  // A run on one thread has an exact peak.
  make_room(bytes);
  used_ += bytes;
  peak_ = std::max(peak_, used_);
}

/// Idle blocks must not take the process past the limit, nor pile up as a tensor grows.
void Ledger::limit_idle() {
  constexpr std::size_t allowance = 32 << 20;  // A run with many sizes needs blocks of each.
  if (idle_.bytes() > std::min(limit_ - used_, 4 * peak_ + allowance)) idle_.clear();
}

}  // namespace sluice

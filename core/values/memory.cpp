#include "core/values/memory.h"

#include <algorithm>
#include <new>

#include <sys/resource.h>
#include <unistd.h>

#include "core/support/cgroup.h"
#include "core/values/ledger.h"

namespace sluice {
namespace {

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

bool MemoryBudget::is_mostly_free() const { return Ledger::of(*this).share_in_use() <= 0.125; }

std::size_t MemoryBudget::peak() const { return Ledger::of(*this).peak_bytes(); }

void Charge::grow(std::size_t bytes) {
  if (budget_ != nullptr && bytes != 0) Ledger::of(*budget_).charge(bytes);
  bytes_ += bytes;
}

void Charge::shrink(std::size_t bytes) noexcept {
  if (budget_ != nullptr && bytes != 0) Ledger::of(*budget_).refund(bytes);
  bytes_ -= bytes;
}

// If only one of the two is inlined, GCC takes them for a mismatched pair.
[[gnu::noinline]] void* Budgeted::operator new(std::size_t size, MemoryBudget* budget,
                                               std::size_t spare) {
  const std::size_t bytes = sizeof(BlockHeader) + size + spare;
  void* block = budget != nullptr ? Ledger::of(*budget).allocate(bytes) : ::operator new(bytes);
  return new (block) BlockHeader{budget, bytes} + 1;
}

void Budgeted::operator delete(void* object, MemoryBudget* /*budget*/, std::size_t /*spare*/) {
  operator delete(object);
}

[[gnu::noinline]] void Budgeted::operator delete(void* object) {
  BlockHeader* header = static_cast<BlockHeader*>(object) - 1;
  if (header->budget == nullptr) return ::operator delete(header);
  Ledger::of(*header->budget).refund(header->bytes, header);
}

}  // namespace sluice

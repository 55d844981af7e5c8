#include "core/memory.h"

#include <algorithm>
#include <fstream>

#include <sys/resource.h>
#include <unistd.h>

#include "core/errors.h"

namespace sluice {

std::size_t default_memory_limit() {
  auto available = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0) {
    available = std::min<std::size_t>(available, limit.rlim_cur);
  }
  for (const char* path :
       {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    if (std::size_t bytes = 0; std::ifstream(path) >> bytes) available = std::min(available, bytes);
  }
  return available / 5 * 4;
}

void MemoryBudget::check(std::size_t bytes) const {
  if (bytes > limit_ || used_.load(std::memory_order_relaxed) - 1 > limit_ - bytes) refuse(bytes);
}

void MemoryBudget::charge(std::size_t bytes) {
  if (bytes > limit_) refuse(bytes);
  const std::size_t before = used_.fetch_add(bytes, std::memory_order_relaxed) - 1;
  if (before > limit_ - bytes) {
    used_.fetch_sub(bytes, std::memory_order_relaxed);
    refuse(bytes);
  }
  for (std::size_t known = peak(); known < before + bytes;) {
    if (peak_.compare_exchange_weak(known, before + bytes, std::memory_order_relaxed)) break;
  }
}

void MemoryBudget::refund(std::size_t bytes) noexcept {
  if (used_.fetch_sub(bytes, std::memory_order_acq_rel) == bytes) delete this;
}

void MemoryBudget::refuse(std::size_t bytes) const {
  throw Error(fmt::format("{} more bytes, with {} in use, would pass the memory limit of {}", bytes,
                          used_.load(std::memory_order_relaxed) - 1, limit_),
              Error::Kind::out_of_memory)
      .with_fix("check the sizes that lead here, or raise the limit (--max-memory)");
}

}  // namespace sluice

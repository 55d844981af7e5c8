#pragma once

#include <algorithm>
#include <cstdint>
#include <map>

#include "core/ops/ranges.h"

namespace sluice::ir {

/// Gives places in the arena to things whose lives are known, in the order in which they run.
class ArenaAllocator {
 public:
  explicit ArenaAllocator(std::int64_t header_bytes)
      : size_(rounded(header_bytes)), first_(size_) {}

  std::int64_t size() const { return size_; }

  /// The lowest place that is free.
  std::int64_t allocate(std::int64_t bytes) {
    std::int64_t start = first_;
    for (const auto& [taken, end] : blocks_) {
      if (taken - start >= rounded(bytes)) break;
      start = end;
    }
    return take(start, bytes);
  }

  /// A place that nothing else has had, for what must last from one iteration to the next.
  std::int64_t allocate_unused(std::int64_t bytes) { return take(size_, bytes); }

  void free(std::int64_t start) { blocks_.erase(start); }

 private:
  static std::int64_t rounded(std::int64_t bytes) {
    constexpr std::int64_t alignment = 64;
    return divide_up(std::max<std::int64_t>(bytes, 1), alignment) * alignment;
  }

  std::int64_t take(std::int64_t start, std::int64_t bytes) {
    size_ = std::max(size_, blocks_[start] = start + rounded(bytes));
    return start;
  }

  std::int64_t size_, first_;
  /// The start and the end of each block that is in use.
  std::map<std::int64_t, std::int64_t> blocks_;
};

}  // namespace sluice::ir

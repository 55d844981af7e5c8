#pragma once

#include <atomic>
#include <cstddef>
#include <memory>

namespace sluice {

/// 80% of the memory that this process may use, by the machine, its cgroup and its rlimit.
std::size_t default_memory_limit();

/// Counts the bytes that an executor's tensors hold, and refuses those past a limit.
///
/// Fetched tensors outlive their executor, so the count also keeps the budget alive: the owner
/// holds one byte, and whoever returns the last byte destroys it.
class MemoryBudget {
 public:
  struct Disown {
    void operator()(MemoryBudget* budget) const { budget->refund(1); }
  };
  using Owner = std::unique_ptr<MemoryBudget, Disown>;

  static Owner create(std::size_t limit) { return Owner(new MemoryBudget(limit)); }

  /// Throws Error if that many more bytes would pass the limit, without taking them.
  void check(std::size_t bytes) const;
  /// The most bytes that have been held at once.
  std::size_t peak() const { return peak_.load(std::memory_order_relaxed); }

 private:
  friend class Charge;
  explicit MemoryBudget(std::size_t limit) : limit_(limit) {}
  void charge(std::size_t bytes);
  void refund(std::size_t bytes) noexcept;
  [[noreturn]] void refuse(std::size_t bytes) const;

  const std::size_t limit_;
  std::atomic<std::size_t> used_ = 1;
  std::atomic<std::size_t> peak_ = 0;
};

/// Holds some bytes of a budget for as long as it lives. A null budget has no limit.
class Charge {
 public:
  /// Throws Error past the limit.
  Charge(MemoryBudget* budget, std::size_t bytes)
      : budget_(bytes == 0 ? nullptr : budget), bytes_(bytes) {
    if (budget_ != nullptr) budget_->charge(bytes_);
  }
  Charge(Charge&& other) noexcept : budget_(other.budget_), bytes_(other.bytes_) {
    other.budget_ = nullptr;
  }
  Charge(const Charge&) = delete;
  Charge& operator=(const Charge&) = delete;
  Charge& operator=(Charge&&) = delete;
  ~Charge() {
    if (budget_ != nullptr) budget_->refund(bytes_);
  }

 private:
  MemoryBudget* budget_;
  std::size_t bytes_;
};

}  // namespace sluice

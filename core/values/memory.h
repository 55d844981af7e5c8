#pragma once

#include <cstddef>
#include <memory>

#include <sluice/memory.h>

namespace sluice {

/// Counts the bytes that an executor's tensors hold, and refuses those past a limit.
///
/// Fetched tensors outlive their executor, so a budget lasts until it has been disowned and has had
/// all its bytes back.
class MemoryBudget {
 public:
  struct Disown {
    void operator()(MemoryBudget* budget) const;
  };
  using Owner = std::unique_ptr<MemoryBudget, Disown>;

  /// If it `recycles`, freed blocks are cached for later allocations.
  static Owner create(std::size_t limit, bool recycles = false);

  /// Throws Error if that many more bytes would pass the limit, without taking them.
  void check(std::size_t bytes) const;
  /// Tells whether at most an eighth of the limit is in use, so that a cache does no harm.
  bool is_mostly_free() const;
  /// The most bytes that have been held at once.
  std::size_t peak() const;

 protected:
  MemoryBudget() = default;
};

/// Holds some bytes of a budget for as long as it lives. A null budget has no limit.
class Charge {
 public:
  /// Throws Error past the limit.
  Charge(MemoryBudget* budget, std::size_t bytes) : budget_(budget) { grow(bytes); }
  Charge(Charge&& other) noexcept : budget_(other.budget_), bytes_(other.bytes_) {
    other.budget_ = nullptr;
  }
  Charge(const Charge&) = delete;
  Charge& operator=(const Charge&) = delete;
  Charge& operator=(Charge&&) = delete;
  ~Charge() { shrink(bytes_); }

  /// Throws Error past the limit. A charge of no bytes does not keep a disowned budget alive.
  void grow(std::size_t bytes);
  /// Gives back some of the bytes that it holds.
  void shrink(std::size_t bytes) noexcept;

 private:
  MemoryBudget* budget_;
  std::size_t bytes_ = 0;
};

/// The base of objects whose own memory comes from a budget, which may be null. Making one, by
/// `new (budget, spare bytes to follow it) T`, throws Error past the limit.
struct Budgeted {
  static void* operator new(std::size_t size, MemoryBudget* budget, std::size_t spare);
  static void operator delete(void* object, MemoryBudget* budget, std::size_t spare);
  static void operator delete(void* object);
};

}  // namespace sluice

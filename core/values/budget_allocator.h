#pragma once

#include <cstddef>
#include <type_traits>

#include "core/values/memory.h"

namespace sluice {

/// Charges a standard container's memory to a budget, for types of ordinary alignment. Allocating
/// throws Error past the limit. A budget lasts for as long as any of its memory does.
template <class T>
class BudgetAllocator {
 public:
  using value_type = T;
  using propagate_on_container_move_assignment = std::true_type;
  using propagate_on_container_swap = std::true_type;

  /// A null budget has no limit.
  BudgetAllocator(MemoryBudget* budget) : budget_(budget) {}
  /// From a KernelCall.
  template <class Call>
  requires requires(const Call& call) { call.context().memory(); }
  BudgetAllocator(const Call& call) : budget_(call.context().memory()) {}
  template <class Other>
  BudgetAllocator(const BudgetAllocator<Other>& other) : budget_(other.budget()) {}

  // NOLINTNEXTLINE(bugprone-sizeof-expression): T may be a pointer.
  T* allocate(std::size_t n) {
    return static_cast<T*>(Budgeted::operator new(0, budget_, n * sizeof(T)));
  }
  /// Out of line, or GCC 12 takes a vector's growth for a use after free.
  [[gnu::noinline]] void deallocate(T* block, std::size_t /*n*/) {
    Budgeted::operator delete(static_cast<void*>(block));
  }

  MemoryBudget* budget() const { return budget_; }
  friend bool operator==(const BudgetAllocator&, const BudgetAllocator&) = default;

 private:
  MemoryBudget* budget_;
};

}  // namespace sluice

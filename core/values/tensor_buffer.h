#pragma once

/// The buffers that hold the elements of tensors, and what they cost a memory budget.

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/values/storage.h"

namespace sluice {

/// What a tensor of numbers or strings shares with its copies and views.
class TensorBuffer : public detail::Shared {
 public:
  /// Null if the tensor holds an object, holds its elements in itself, or has borrowed them.
  static const TensorBuffer* of(const Tensor& tensor) {
    if (is_object_type(tensor.dtype())) return nullptr;
    return static_cast<const TensorBuffer*>(TensorAccess::owner(tensor));
  }

  bool is_charged_to(const MemoryBudget* budget) const { return budget == budget_; }
  std::size_t element_count() const { return element_count_; }

 protected:
  TensorBuffer(std::size_t element_count, const MemoryBudget* budget)
      : element_count_(element_count), budget_(budget) {}

 private:
  std::size_t element_count_;
  const MemoryBudget* budget_;
};

/// The header of a block of numbers, which follow it in the same allocation.
class NumberBuffer final : public TensorBuffer, public Budgeted {
 public:
  static NumberBuffer* create(std::size_t count, std::size_t bytes, MemoryBudget* budget) {
    // Aligning by hand is quicker than the allocator's aligned path, which has no per-thread cache.
    constexpr std::size_t most_padding = alignment - alignof(std::max_align_t);
    static_assert(sizeof(NumberBuffer) % alignof(std::max_align_t) == 0);
    return new (budget, most_padding + bytes) NumberBuffer(count, budget);
  }

  void* elements() {
    auto* first = reinterpret_cast<std::byte*>(this + 1);
    return first + (-reinterpret_cast<std::uintptr_t>(first) & (alignment - 1));
  }

 private:
  static constexpr std::size_t alignment = 64;

  using TensorBuffer::TensorBuffer;
};

/// Strings, which start empty. The text that assign() gives them is charged to the budget too.
class StringBuffer final : public TensorBuffer {
 public:
  StringBuffer(std::size_t count, MemoryBudget* budget)
      : TensorBuffer(count, budget),
        charge_(budget, count * sizeof(std::string)),
        strings_(count) {}

  /// The buffer of a tensor that is_writable(). Throws Error if its elements are not strings.
  static StringBuffer& of_writable(Tensor& tensor);

  void* elements() { return strings_.data(); }

  /// Sets one of its strings, having charged for the new text, and refunds the old. Throws Error
  /// past the limit. Several threads may set different strings at once.
  void assign(std::string& element, std::string_view text);
  /// Charges for these texts in advance, so that assigning them cannot pass the limit half way.
  void reserve(std::span<const std::string> texts);

 private:
  void reserve_bytes(std::size_t bytes);

  std::mutex mutex_;  // Guards the charge and the two counts.
  Charge charge_;
  std::size_t text_bytes_ = 0, reserved_bytes_ = 0;
  std::vector<std::string> strings_;
};

/// A copy with a buffer of its own, charged to the budget. Throws Error past the limit.
Tensor copy_of_elements(const Tensor& tensor, MemoryBudget* budget);

/// Prepares a value for long storage. Borrowed elements are copied. So is a view of under half of
/// a buffer that is charged to `budget`, which would keep all the rest alive, if the limit leaves
/// room for the copy. Views of feeds and constants stay views, since those live on anyway.
void compact(Tensor& value, MemoryBudget* budget);

}  // namespace sluice

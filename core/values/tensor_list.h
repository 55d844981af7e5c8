#pragma once

#include <cstdint>
#include <limits>
#include <string>

#include "core/values/container.h"
#include "core/values/tensor_trie.h"

namespace sluice {

/// A list of tensors of one type, any of which may be unset.
///
/// A list is a value, and is changed only through edit(). No operation costs more than O(log n) for
/// each set element that it touches, whatever the length, and whether or not the list is shared.
class TensorList final : public Container {
 public:
  static constexpr DType dtype = DType::variant;
  static constexpr const char* kind = "a list";
  static constexpr std::int64_t max_size = std::numeric_limits<std::int32_t>::max();

  /// An empty list, on which no more than `capacity` elements can be pushed.
  TensorList(DType element_dtype, PartialShape element_shape, std::int64_t capacity = max_size)
      : element_dtype_(element_dtype),
        element_shape_(std::move(element_shape)),
        capacity_(capacity) {}

  /// The list in a tensor, for changing. A shared one is first replaced by a copy, in O(1).
  static TensorList& edit(Tensor& list);

  DType element_dtype() const { return element_dtype_; }
  /// A shape that every element fits.
  const PartialShape& element_shape() const { return element_shape_; }
  std::int64_t size() const { return size_; }
  std::string describe() const override;

  /// The element, or null if it is unset. Throws Error if the list has no such index.
  const Tensor* at(std::int64_t index) const;
  /// Visits the elements that are set, in order.
  void for_each(const TensorTrie::Visit& visit) const { elements_.for_each(visit); }
  /// The shape of the elements that are set; null if there are none, or if their shapes differ.
  const Shape* common_shape() const { return elements_.common_shape(); }

  /// These throw Error for an index, size or element that does not fit the list.
  void set(std::int64_t index, Tensor element, MemoryBudget* budget,
           Compact compacts = Compact::yes);
  void push(Tensor element, MemoryBudget* budget, Compact compacts = Compact::yes);
  /// The result has no value if the element was unset.
  Tensor pop(MemoryBudget* budget);
  /// As push() and pop() for a scalar number, if that takes just a few instructions; or else false.
  /// `number` must have no axes, and be of the plain type that is given if it has a value.
  bool try_push(DType type, const Tensor& number) {
    if (type != element_dtype_ || element_shape_.rank() > 0 || size_ >= capacity_ ||
        !elements_.try_set(size_, number)) {
      return false;
    }
    ++size_;
    return true;
  }
  bool try_pop(DType type, Tensor& number) {
    if (type != element_dtype_ || !elements_.try_take(size_ - 1, number)) return false;
    --size_;
    return true;
  }
  /// New elements are unset.
  void resize(std::int64_t size, MemoryBudget* budget);
  /// Adds a list of the same length by element, with add() where both are set. It must commute.
  /// The sum has no capacity.
  void add(Tensor addend, const TensorTrie::Combine& add, MemoryBudget* budget);

 private:
  void expect_index(std::int64_t index) const;

  DType element_dtype_;
  PartialShape element_shape_;
  std::int64_t capacity_;
  std::int64_t size_ = 0;
  TensorTrie elements_;
};

}  // namespace sluice

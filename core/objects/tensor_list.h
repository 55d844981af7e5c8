#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <string>

#include "core/objects/packed_rows.h"
#include "core/objects/tensor_trie.h"

namespace sluice {

/// A list of tensors of one type, any of which may be unset.
///
/// A list is a value, and is changed only through edit(). No operation costs more than O(log n) for
/// each set element that it touches, whatever the length, and whether or not the list is shared.
///
/// Its first elements may be packed, by compiled code or because they are the rows of a tensor. No
/// other change writes to those: it goes into a trie that lies over them, which copies share well.
class TensorList final : public Sequence {
 public:
  static constexpr DType dtype = DType::variant;
  static constexpr const char* kind = "a list";
  static constexpr std::int64_t max_size = std::numeric_limits<std::int32_t>::max();

  /// An empty list, on which no more than `capacity` elements can be pushed.
  TensorList(MemoryBudget* home, DType element_dtype, PartialShape element_shape,
             std::int64_t capacity = max_size)
      : home_(home),
        element_dtype_(element_dtype),
        element_shape_(std::move(element_shape)),
        capacity_(capacity) {}

  /// The list in a tensor, for changing. A shared one is first replaced by a copy, in O(1).
  static TensorList& edit(Tensor& list);

  DType element_dtype() const { return element_dtype_; }
  /// A shape that every element fits.
  const PartialShape& element_shape() const { return element_shape_; }
  std::int64_t size() const { return size_; }
  std::string describe() const override;

  /// The element; without a value if it is unset. Throws Error if the list has no such index.
  Tensor at(std::int64_t index) const;
  /// Visits the elements that are set, in order.
  void for_each(const TensorTrie::Visit& visit) const;
  /// The shape of the elements that are set; null if there are none, or if their shapes differ.
  const Shape* common_shape() const;
  /// All the elements as one tensor, if they lie like that already.
  std::optional<Tensor> stacked() const;
  /// Sets the first elements to the rows of a tensor, without a copy, and grows to hold them. Does
  /// nothing and gives false unless they are numbers that fit, and no element is set yet.
  bool take_rows(const Tensor& stacked, MemoryBudget* budget);

  /// These throw Error for an index, size or element that does not fit the list.
  void set(std::int64_t index, Tensor element, MemoryBudget* budget,
           Compact compacts = Compact::yes);
  void push(Tensor element, MemoryBudget* budget, Compact compacts = Compact::yes);
  /// The result has no value if the element was unset.
  Tensor pop(MemoryBudget* budget);
  /// New elements are unset.
  void resize(std::int64_t size, MemoryBudget* budget);
  /// Removes all the elements, and frees their memory.
  void clear();
  /// Adds a list of the same length by element, with add() where both are set. It must commute.
  /// The sum has no capacity.
  void add(Tensor addend, const TensorTrie::Combine& add, MemoryBudget* budget);

  std::int64_t loose_count() const override { return std::min(loose_count_, size_); }
  std::optional<Survey> survey() const override;
  const PackedRows& rows() const override { return rows_; }
  PackedRows& pack(const RowType& type, PackedRows::Access access, MemoryBudget* budget) override;
  void rows_changed() override;

 private:
  void expect_index(std::int64_t index) const;
  void unpack(MemoryBudget* budget);
  void truncate_rows() { rows_.set_size(std::min(rows_.size(), size_)); }

  /// Where its own memory is from, and so that of its copies.
  MemoryBudget* home_;
  DType element_dtype_;
  PartialShape element_shape_;
  std::int64_t capacity_;
  std::int64_t size_ = 0;
  TensorTrie elements_;
  PackedRows rows_;
  /// An upper bound on the number of elements in the trie.
  std::int64_t loose_count_ = 0;
  /// No row before this one is set.
  std::int64_t first_set_row_ = 0;
};

}  // namespace sluice

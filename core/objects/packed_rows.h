#pragma once

/// Lists, TensorArrays and stacks whose elements lie side by side in one buffer, where compiled
/// code can read and write them without a call.

#include <cstdint>
#include <optional>

#include "core/objects/container.h"

namespace sluice {

/// The type of elements that can be packed: numbers of one shape, perhaps inside optionals.
struct RowType {
  /// Unknown if there has been no element, or only None.
  DType dtype = DType::unknown;
  Shape shape = {};
  /// How many optionals of one component are around the numbers; without a dtype, at least how
  /// many.
  int optionals = 0;

  static std::optional<RowType> of(const Tensor& element);
  bool has_payload() const { return dtype != DType::unknown; }
  std::int64_t bytes() const;

  friend bool operator==(const RowType&, const RowType&) = default;
};

/// The type that holds the elements of both, if there is one.
std::optional<RowType> unify(const RowType& a, const RowType& b);

/// Elements of one RowType, any of which may be unset. Copies share their buffers, and a method
/// that writes needs reserve() to have made them its own.
class PackedRows {
 public:
  /// What is known of each element: `unset`, or else `set` plus the number of optionals that are
  /// filled. A TensorArray adds `was_read`.
  using Mark = std::int32_t;
  static constexpr Mark unset = 0, set = 1, was_read = 1 << 30;

  /// What reserve() is to prepare for.
  struct Access {
    /// If not, every element must be set, and none may be an optional.
    bool keeps_marks = true;
    bool writes_marks = true, writes_elements = true;
  };

  PackedRows() = default;
  /// The rows of a tensor of numbers, which are not copied unless they are borrowed.
  PackedRows(Tensor stacked, MemoryBudget* budget);

  const RowType& type() const { return type_; }
  std::int64_t size() const { return size_; }
  std::int64_t room() const { return room_; }
  /// Null if every element is set, and none is an optional.
  const Mark* marks() const;
  const void* elements() const { return elements_.data(); }

  Mark mark(std::int64_t index) const { return marks_.has_value() ? marks()[index] : set; }
  bool is_set(std::int64_t index) const { return (mark(index) & ~was_read) != unset; }
  std::int64_t count_set() const;
  /// Tells whether every element has just that mark.
  bool are_all_marked(Mark wanted) const;
  /// It has no value if the element is unset.
  Tensor at(std::int64_t index) const;
  /// All the elements as one tensor, without a copy, if they are all numbers and all set.
  std::optional<Tensor> stacked() const;
  /// The index of the first that is set, or else size().
  std::int64_t first_set() const;
  /// The one value that all the elements have, if there are some and they have.
  std::optional<Tensor> common_value() const;

  /// The bytes that reserve() would allocate.
  std::int64_t bytes_to_reserve(const RowType& type, std::int64_t room, Access access) const;
  /// Makes room for that many elements, of a type that includes its own. Throws Error past the
  /// memory limit, and is then as it was. New room is marked as unset.
  void reserve(const RowType& type, std::int64_t room, Access access, MemoryBudget* budget);
  /// These two stay within room(). The second adds elements that are unset.
  void set_size(std::int64_t size) { size_ = size; }
  void extend(std::int64_t size);
  void put(std::int64_t index, const Tensor& element);
  /// Only if it has marks.
  void set_marks(std::int64_t first, std::int64_t last, Mark mark);

 private:
  bool needs_new_elements(const RowType& type, std::int64_t room, Access access) const;
  bool needs_new_marks(std::int64_t room, Access access) const;

  RowType type_;
  Tensor elements_, marks_;
  std::int64_t size_ = 0, room_ = 0;
};

/// What compiled code may assume of a Sequence.
struct SequenceFacts {
  enum class Kind : std::uint8_t { list, array, stack };

  Kind kind = Kind::list;
  DType element_dtype = DType::unknown;
  /// Every element is set.
  bool is_full = false;
  /// An array's options.
  bool grows = false, clears_after_read = false, is_gradient = false;

  /// Tells whether code that assumes `assumed` is right for it.
  bool satisfy(const SequenceFacts& assumed) const {
    return kind == assumed.kind && element_dtype == assumed.element_dtype &&
           (is_full || !assumed.is_full) && grows == assumed.grows &&
           clears_after_read == assumed.clears_after_read && is_gradient == assumed.is_gradient;
  }
};

/// A list, a TensorArray or a stack, as compiled code sees it. All but try_lock() need the lock.
class Sequence : public Container, public Budgeted {
 public:
  struct Survey {
    SequenceFacts facts;
    /// The type of the elements that are set, and the shape that any others must fit.
    RowType type;
    PartialShape element_shape;
    std::int64_t size = 0, capacity = 0;
  };

  /// The sequence that a tensor holds, or null.
  static Sequence* in(const Tensor& tensor);
  const Sequence* as_sequence() const final { return this; }

  /// A list is a value, and has no lock.
  virtual bool try_lock() { return true; }
  virtual void unlock() {}

  /// An upper bound on the elements that are not packed. That is what survey() and pack() cost.
  virtual std::int64_t loose_count() const = 0;
  /// Nothing if its elements cannot be packed.
  virtual std::optional<Survey> survey() const = 0;
  virtual const PackedRows& rows() const = 0;
  /// Moves all its elements into rows(), which may then be changed until rows_changed(). A list
  /// must have one owner. Throws Error past the memory limit.
  virtual PackedRows& pack(const RowType& type, PackedRows::Access access,
                           MemoryBudget* budget) = 0;
  virtual void rows_changed() = 0;

 protected:
  using Container::Container;
};

}  // namespace sluice

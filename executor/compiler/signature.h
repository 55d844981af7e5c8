#pragma once

/// What compiled code assumes of a frame's inputs. It is observed when the frame is compiled, and
/// checked whenever the code is entered. Nothing else is assumed, so code that has been entered
/// never has to give up half way: a check that fails inside it is an error of the run.

#include <optional>
#include <span>
#include <vector>

#include "core/objects/packed_rows.h"
#include "executor/runtime/operation.h"
#include "executor/runtime/run.h"

namespace sluice::ir {

struct Assumption {
  enum class Kind : std::uint8_t {
    none,      ///< It stays an opaque Tensor.
    tensor,    ///< It has `type`.
    variable,  ///< It is a variable whose value has `type`, and is read once.
    sequence,  ///< It is a Sequence whose elements can be packed as `type`.
    alias,     ///< It is a handle to the same Sequence as the input `original`.
    unused,    ///< The code neither looks at it nor gives it to a kernel.
  };

  Kind kind = Kind::none;
  RowType type = {};
  /// If it has a value: that of the tensor, or of every element of the sequence.
  Tensor value = {};
  int original = 0;
  /// Whether it is an integer scalar that is not negative.
  bool is_natural = false;

  // For a sequence.
  SequenceFacts facts = {};
  /// As observed. Only that it fits `type` is assumed, and if `knows_shape`, that it is complete.
  PartialShape element_shape = {};
  bool knows_shape = false;
  /// What the code does with it.
  PackedRows::Access access = {};
  bool grows = false;
  /// 1 or -1 if all that the loop does with a list is to push or pop once in each iteration, as
  /// with a gradient's history. The loop then pauses before the list is full or empty, and checks
  /// nothing.
  int step = 0;

  /// Tells whether it is a TensorArray or a stack, which the code keeps locked.
  bool is_locked() const {
    return kind == Kind::sequence && facts.kind != SequenceFacts::Kind::list;
  }
  /// The shape of an element as the sequence sees it, in which an optional is a scalar.
  Shape outer_shape() const { return type.optionals > 0 ? Shape() : type.shape; }
};

/// An Assumption for each input.
using Signature = std::vector<Assumption>;

/// Tells whether a sequence may take that many bytes at once. Packing takes memory sooner than the
/// kernels would, and so is done only while the limit is far away.
bool has_ample_room(MemoryBudget* budget, std::int64_t bytes);

/// The room that a sequence gets when it has outgrown that much.
constexpr std::int64_t grown(std::int64_t room) { return std::max<std::int64_t>(2 * room, 8); }

/// A frame's inputs, on the way into compiled code. It keeps their TensorArrays and stacks locked.
///
/// Looking at a sequence and packing it can cost as much as it is long, however few trips follow.
/// So that is paid from a `credit` that running earns, and is put off while there is too little.
class Entry {
 public:
  /// What it has found out about an input.
  struct Seen {
    bool is_surveyed = false;
    Sequence* locked = nullptr;
    std::optional<Sequence::Survey> survey = {};
    PackedRows* rows = nullptr;
    Tensor variable_value = {};
  };

  /// `scratch` is empty before and after. It is the caller's so that its memory can be used again.
  Entry(std::span<Tensor> inputs, MemoryBudget* budget, Cost::Time& credit,
        std::vector<Seen>& scratch);
  Entry(const Entry&) = delete;
  Entry& operator=(const Entry&) = delete;
  ~Entry() {
    unlock();
    seen_.clear();
  }

  /// All that could be assumed. Values are noted for the small integers among those inputs.
  Signature observe(const std::vector<bool>& notes_value);
  bool has_types_of(const Signature& signature);
  bool has_value_of(const Assumption& assumed, int input);
  bool has_values_of(const Signature& signature);
  /// Tells whether an answer above may be wrong, for want of credit or of a lock.
  bool is_put_off() const { return is_put_off_; }
  /// After observe().
  bool has_empty_sequence() const;

  /// Packs the sequences of a signature that it has, with room for `sizes` elements in those that
  /// grow, and unlocks the others. Gives false if that must be put off.
  bool pack(const Signature& signature, std::span<const std::int64_t> sizes);
  /// For one that is packed and grows. Gives false if memory is short, or if it has no room left.
  bool reserve(int input, const Assumption& assumed, std::int64_t likely_size);
  Tensor& input(int index) { return inputs_[index]; }
  /// After pack().
  PackedRows& rows(int input) { return *seen_[input].rows; }
  std::int64_t capacity(int input) const { return seen_[input].survey->capacity; }
  const Tensor& variable_value(int input);
  /// Tells the sequences that their rows have changed, and unlocks them.
  void unlock();

 private:
  Assumption observe(int input, bool notes_value);
  bool has_type_of(const Assumption& assumed, int input, bool holds_locks);
  int original_of(int input) const;
  const Sequence::Survey* survey(int input);
  bool pack(int input, const RowType& type, PackedRows::Access access);
  Tensor common_value(int input);
  bool pay(Cost::Time cost);

  std::span<Tensor> inputs_;
  MemoryBudget* budget_;
  Cost::Time& credit_;
  std::vector<Seen>& seen_;
  bool is_put_off_ = false;
};

}  // namespace sluice::ir

#pragma once

/// The compiler's intermediate representation of one frame: a list of guarded instructions on
/// numbered slots. It is close to SSA, since an iteration writes each slot at most once.

#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "control_flow/analysis/guards.h"
#include "core/ops/step.h"
#include "executor/runtime/operation.h"

namespace sluice {

struct Instruction {
  enum class Kind {
    call,          ///< writes = operation(reads).
    move,          ///< writes[0] = reads[0].
    check_scalar,  ///< Fails unless reads[0], the predicate of the Switch `operation`, is a scalar.
    repeat,        ///< Starts the next iteration.
  };

  Kind kind = Kind::call;
  /// The instruction runs only when this holds.
  Guard guard = Guard::always;
  std::vector<Slot> reads = {}, writes = {};
  const Operation* operation = nullptr;
  /// It is hoisted: it runs only in the first iteration in which its guard holds.
  bool is_once = false;
};

struct SlotInfo {
  /// The type at run time; unknown unless it is plain.
  DType dtype = DType::unknown;
  bool is_scalar = false;
  /// A constant or a predicate, which no reader may move from.
  bool is_pinned = false;
  /// It is in a loop, and has the same value in every iteration.
  bool is_invariant = false;
  /// The value of a Const.
  Tensor constant = {};
};

struct FrameIR {
  std::string frame;
  Slot input_count = 0, output_count = 0;
  std::vector<SlotInfo> slots;
  /// For a loop: its condition and body, then a move for each variable, then `repeat`. What follows
  /// that runs once the loop has ended.
  std::vector<Instruction> instructions;
  /// The slot of each predicate that the guards mention, by its index.
  std::unordered_map<int, Slot> predicates;
  /// The operations that passes have made.
  std::vector<std::unique_ptr<Operation>> operations;

  Slot add_slot(SlotInfo info) {
    slots.push_back(std::move(info));
    return static_cast<Slot>(slots.size()) - 1;
  }

  const Operation& add_operation(std::string_view name, const Node* node, Kernel kernel,
                                 std::vector<const Operation*> members = {}) {
    Operation& operation = *operations.emplace_back(std::make_unique<Operation>());
    operation.node = node;
    operation.kernel = std::move(kernel);
    operation.name = name;
    operation.members = std::move(members);
    return operation;
  }

  /// Tells whether an instruction is a call that gives the same result in every iteration.
  bool is_invariant(const Instruction& instruction) const {
    return instruction.kind == Instruction::Kind::call && !instruction.writes.empty() &&
           slots[instruction.writes[0]].is_invariant;
  }

  /// How often each slot is read.
  std::vector<int> count_reads() const {
    std::vector<int> counts(slots.size());
    for (const Instruction& instruction : instructions) {
      for (const Slot slot : instruction.reads) ++counts[slot];
    }
    for (const auto& [predicate, slot] : predicates) ++counts[slot];
    return counts;
  }
};

}  // namespace sluice

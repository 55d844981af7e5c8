#pragma once

/// A frame on its way to becoming a Program: instructions in order, each with its guard, on slots
/// that are written once in each iteration.

#include <memory>
#include <string_view>
#include <vector>

#include "control_flow/analysis/guards.h"
#include "executor/interpreter/program.h"

namespace sluice {

struct Instruction {
  enum class Kind { call, move, check_scalar, repeat };

  Kind kind = Kind::call;
  /// It is made only when this holds.
  Guard guard = Guard::always;
  std::vector<Slot> reads = {}, writes = {};
  /// For a call; and for check_scalar, the Switch to blame.
  const Operation* operation = nullptr;
  /// It is made only in the first iteration in which its guard holds.
  bool is_once = false;
};

struct SlotFacts {
  /// The type at run time; unknown unless it is plain.
  DType dtype = DType::unknown;
  bool is_scalar = false;
  /// A constant or a predicate, which no reader may empty.
  bool is_pinned = false;
  /// It is in a loop, and has the same value in every iteration.
  bool is_invariant = false;
  /// The value of a Const.
  Tensor constant = {};
};

struct Listing {
  std::string frame;
  Slot input_count = 0, output_count = 0;
  std::vector<SlotFacts> slots;
  /// For a loop: its passes, then a move for each variable, then `repeat`. What follows that runs
  /// once the loop has ended.
  std::vector<Instruction> instructions;
  /// The slot of each predicate that the guards mention, by its index.
  std::unordered_map<int, Slot> predicates;
  /// The operations that passes have made.
  std::vector<std::unique_ptr<Operation>> operations;

  Slot add_slot(SlotFacts facts) {
    slots.push_back(std::move(facts));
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

  /// Tells whether an instruction is a call that gives the same in every iteration.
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

/// Finds each value's last use, lets loop variables be computed in place, and turns guards to
/// jumps.
Program assemble(Listing listing, const Guards& guards);

}  // namespace sluice

#pragma once

/// A frame on its way to becoming a Program: instructions in order, each with its guard, on slots
/// that are written once in each iteration.

#include <vector>

#include "control_flow/guards.h"
#include "executor/program.h"

namespace sluice {

struct Instruction {
  enum class Kind { call, move, check_scalar, repeat };

  Kind kind = Kind::call;
  /// It is made only when this holds.
  Guard guard = Guard::always;
  std::vector<Slot> reads = {}, writes = {};
  /// For a call; and for check_scalar, the Switch to blame.
  const Operation* operation = nullptr;
};

struct SlotFacts {
  /// The type at run time; unknown unless it is plain.
  DType dtype = DType::unknown;
  bool is_scalar = false;
  /// A constant or a predicate, which no reader may empty.
  bool is_pinned = false;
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
};

/// Finds each value's last use, lets loop variables be computed in place, and turns guards to
/// jumps.
Program assemble(Listing listing, const Guards& guards);

}  // namespace sluice

#pragma once

/// A frame as straight-line code, for the sequential schedule.
///
/// Values live in numbered slots. No token is ever dead: Switch and Identity are mere other names
/// for a slot, a Merge is a move at the end of each branch, and a branch that is not taken is
/// jumped over.

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "executor/operation.h"

namespace sluice {

using Slot = std::uint32_t;

/// One instruction. It is small, so that a loop on scalars stays in a few cache lines.
struct Step {
  enum class Code : std::uint8_t {
    scalar,        ///< out = scalar(a, b), if those all hold scalars; otherwise as `call`.
    call,          ///< Makes Program::calls[index].
    copy,          ///< out = a.
    move,          ///< out = a, which is not needed again.
    check_scalar,  ///< Makes sure that a, the predicate of Program::calls[index], is a scalar.
    skip_unless,   ///< Goes to step `index` unless the predicate in a takes side b, of `out` sides.
    once,          ///< Goes to step `index` if an earlier iteration came here. `a` numbers these.
    repeat,        ///< Starts the next iteration, from step 0.
    stop,
  };

  Code code = Code::stop;
  /// The type of `out`; for skip_unless, that of a.
  DType dtype = DType::unknown;
  Slot a = 0, b = 0, out = 0;
  std::uint32_t index = 0;
  ScalarKernel scalar = nullptr;
};

/// A kernel's call in full.
struct Call {
  const Operation* operation = nullptr;
  std::vector<detail::InputSlot> inputs = {};
  /// The inputs that nothing later needs, and that are emptied if the kernel has not taken them.
  std::vector<Slot> spent = {};
  /// The slot of each output; Program::unused if nothing needs it.
  std::vector<Slot> outputs = {};
};

struct Program {
  static constexpr Slot unused = ~Slot{0};

  /// The frame's name; empty for the root.
  std::string frame;
  std::vector<Step> steps;
  std::vector<Call> calls;
  /// The operations that passes made.
  std::vector<std::unique_ptr<Operation>> operations;
  std::uint32_t once_count = 0;

  /// The frame's inputs are the first slots, and its outputs the next. At the start of an iteration
  /// the inputs hold the loop's constants and the current values of its variables.
  Slot input_count = 0, output_count = 0, slot_count = 0;
  /// Slots that are filled once, and never emptied.
  std::vector<std::pair<Slot, Tensor>> constants;
  /// The other slots that may hold memory, to be emptied when the frame ends.
  std::vector<Slot> temporaries;
};

}  // namespace sluice

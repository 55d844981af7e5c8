#pragma once

/// The interpreter's bytecode: one frame as straight-line code, for the sequential schedule.
///
/// Values live in numbered slots. No token is ever dead: Switch and Identity are aliases
/// of a slot, a Merge is a move at the end of each branch, and a branch that is not taken is
/// jumped over.

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <boost/container/small_vector.hpp>

#include "executor/interpreter/steps.h"
#include "executor/runtime/operation.h"

namespace sluice {

/// The operands of a kernel call, stored inline to save cache misses after a large kernel.
struct Call {
  const Operation* operation = nullptr;
  boost::container::small_vector<detail::InputSlot, 4> inputs = {};
  /// The inputs that nothing later needs, and that are emptied if the kernel has not taken them.
  boost::container::small_vector<Slot, 2> last_uses = {};
  /// The slot of each output; Program::unused if nothing needs it.
  boost::container::small_vector<Slot, 2> outputs = {};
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

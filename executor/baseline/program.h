#pragma once

/// The baseline's bytecode: a CallList with jumps for its guards, and the last use of each value.
///
/// No token is ever dead: Switch and Identity are aliases of a slot, a Merge is a move at the end
/// of each branch, and a branch that is not taken is jumped over.

#include <boost/container/small_vector.hpp>

#include "executor/baseline/call_list.h"

namespace sluice {

/// The operands of a kernel call, stored inline to save cache misses after a large kernel.
struct Call {
  const Operation* operation = nullptr;
  /// Not null if the operands may be scalars, which this then computes on without a KernelCall.
  ir::ScalarFunction scalar = nullptr;
  boost::container::small_vector<detail::InputSlot, 4> inputs = {};
  /// The inputs that nothing later needs, and that are emptied if the kernel has not taken them.
  boost::container::small_vector<Slot, 2> last_uses = {};
  /// The slot of each output; Program::unused if nothing needs it.
  boost::container::small_vector<Slot, 2> outputs = {};
};

struct Bytecode {
  enum class Kind : std::uint8_t {
    call,          ///< Makes Program::calls[index].
    copy,          ///< Slot `b` = slot `a`.
    move,          ///< Likewise, but empties `a`.
    skip_unless,   ///< Goes to `index` unless the predicate in `a` takes side `b` of `sides`.
    check_scalar,  ///< Fails unless `a`, the predicate of Program::calls[index], is a scalar.
    once,          ///< Goes to `index` if an earlier iteration came here. `a` is its flag's index.
    repeat,        ///< Starts the next iteration.
    stop,          ///< Ends the frame.
  };

  Kind kind = Kind::stop;
  std::uint32_t a = 0, b = 0, index = 0;
  int sides = 0;
};

struct Program {
  static constexpr Slot unused = ~Slot{0};

  /// The frame's name; empty for the root.
  std::string frame;
  std::vector<Bytecode> code;
  std::vector<Call> calls;
  std::uint32_t once_count = 0;

  /// The frame's inputs are the first slots, and its outputs the next. At the start of an iteration
  /// the inputs hold the loop's constants and the current values of its variables.
  Slot input_count = 0, output_count = 0, slot_count = 0;
  /// As in CallList.
  Slot passed_count = 0;
  std::vector<const Operation*> handles;
  /// For a loop, the slot of each output as it ends.
  std::vector<Slot> exits;
  /// Slots that are filled once, and never emptied.
  std::vector<std::pair<Slot, Tensor>> constants;
  /// The other slots that may hold memory, to be emptied when the frame ends.
  std::vector<Slot> temporaries;
};

/// Finds each value's last use, computes loop variables in place, and turns guards into jumps.
Program assemble(const CallList& list, const Guards& guards);

}  // namespace sluice

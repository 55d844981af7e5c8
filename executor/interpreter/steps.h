#pragma once

/// The interpreter's own steps: moves, jumps and control. Kernels supply the steps on scalars.

#include "core/ops/step.h"

namespace sluice {

/// What the interpreter's loop does when a step returns to it.
enum class StepCode : std::uint8_t {
  yield,         ///< Nothing: the step only ends a chain of tail calls.
  call,          ///< Calls the kernel of Program::calls[index].
  check_scalar,  ///< Fails, since slot `a`, the predicate of Program::calls[index], is no scalar.
  once,    ///< Jumps `index` steps if an earlier iteration came here. `a` is its flag's index.
  repeat,  ///< Starts the next iteration, from step 0.
  stop,    ///< Ends the frame.
};

/// A step that does nothing but return to the interpreter's loop.
Step interpreter_step(StepCode code);

/// to = from, which may be emptied if this `is_last_read`. `dtype` is theirs, if it is plain.
Step move_step(Slot from, Slot to, DType dtype, bool is_last_read);

/// Jumps `index` steps, unless the predicate takes that side.
Step skip_unless_step(Slot predicate, DType dtype, int side, int sides);

/// Returns to the interpreter's loop unless the predicate is a scalar.
Step check_scalar_step(Slot predicate);

}  // namespace sluice

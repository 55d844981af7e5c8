#pragma once

/// The steps that are the executor's own.

#include "core/ops/step.h"

namespace sluice {

enum class StepCode : std::uint8_t {
  rest,          ///< Nothing: it only ends a chain of calls.
  call,          ///< Makes Program::calls[index].
  check_scalar,  ///< Rejects a, the predicate of Program::calls[index].
  once,          ///< Goes `index` steps on, if an earlier iteration came here. `a` numbers these.
  repeat,        ///< Starts the next iteration, from step 0.
  stop,
};

/// A step that is always handed back.
Step step_for_executor(StepCode code);

/// to = from, which may be emptied if this `is_last_read`. `dtype` is theirs, if it is plain.
Step move_step(Slot from, Slot to, DType dtype, bool is_last_read);

/// Goes `index` steps on, unless the predicate takes that side.
Step skip_unless_step(Slot predicate, DType dtype, int side, int sides);

/// Is handed back unless the predicate is a scalar.
Step check_scalar_step(Slot predicate);

}  // namespace sluice

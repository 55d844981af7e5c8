#pragma once

/// The loop that is being compiled can pause between two iterations: when the host has asked it to,
/// or when a list with an Assumption::step is full or empty. For that it has two more variables,
/// the number of its trips and whether it may go on. These functions add them, and are called in
/// order.

#include "executor/compiler/translation/translation.h"

namespace sluice::ir::pausing {

void add_first_values(Attempt& attempt, Instruction& loop);
/// The region yields test(), which is not run if the loop is to pause.
void build_condition(Attempt& attempt, const std::function<Value*()>& test);
void begin_body(Attempt& attempt);
void end_body(Attempt& attempt);
/// Tells the host whether it has paused.
void end_loop(Attempt& attempt, Instruction& loop);

}  // namespace sluice::ir::pausing

#pragma once

/// The loop that is being compiled can pause between two iterations: when the host has asked it to,
/// or when a list with an Assumption::step is full or empty. Both are header::limit.

#include "executor/compiler/translation/translation.h"

namespace sluice::ir::pausing {

/// Gives test(), or false without running that if the loop is to pause.
Value* unless_paused(Attempt& attempt, const std::function<Value*()>& test);
/// Gives each history its room, if the trips are known. It is then never copied.
void reserve_for_trips(Attempt& attempt, const Instruction& loop);
/// Sets the limit before the loop, and tells the host of its trips afterwards.
void end_loop(Attempt& attempt, Instruction& loop);

}  // namespace sluice::ir::pausing

#pragma once

#include "executor/compiler/lowering/emitter.h"

namespace sluice::ir {

/// Turns a function whose nests are formed and whose ownership is assigned into code on machine
/// values alone. Arrays get places in the arena, nests become loops, and each loop polls.
LoweredFrame lower(const Function& function, const Target& target);

}  // namespace sluice::ir

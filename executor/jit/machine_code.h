#pragma once

/// The back end for x86-64 processors with AVX2, by asmjit.

#include <optional>

#include "executor/compiler/activation.h"
#include "executor/compiler/lowering/loop_nest.h"

namespace sluice::ir {

/// Nothing if this processor, or this build, has no such back end.
std::optional<VectorUnit> machine_vectors();

/// For a frame that was lowered for machine_vectors(). Null if the system forbids executable
/// memory. No page is ever writable and executable at once.
std::unique_ptr<Code> machine_code(const LoweredFrame& frame);

}  // namespace sluice::ir

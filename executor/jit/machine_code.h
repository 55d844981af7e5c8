#pragma once

/// The back end for x86-64 processors with AVX2 or AVX-512, by asmjit.

#include <optional>

#include "executor/compiler/activation.h"
#include "executor/compiler/lowering/loop_nest.h"

namespace sluice::ir {

/// Nothing if this processor, or this build, has no such back end. Wide vectors are AVX-512's.
std::optional<VectorUnit> machine_vectors(bool may_be_wide);

/// For a frame that was lowered for what machine_vectors() gave. Null if the system forbids
/// executable memory. No page is ever writable and executable at once.
std::unique_ptr<Code> machine_code(const LoweredFrame& frame, const VectorUnit& unit);

}  // namespace sluice::ir

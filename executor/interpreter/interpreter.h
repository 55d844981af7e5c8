#pragma once

/// The back end that runs everywhere: an interpreter of lowered IR. Its vectors are long, so that
/// one dispatch does a good deal of work.

#include "executor/compiler/activation.h"
#include "executor/compiler/lowering/loop_nest.h"

namespace sluice::ir {

inline constexpr VectorUnit interpreted_vectors = {64, 64 * 8, 16,
                                                   [](Primitive, DType, DType) { return true; }};

std::unique_ptr<Code> interpreted_code(const LoweredFrame& frame);

}  // namespace sluice::ir

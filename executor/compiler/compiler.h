#pragma once

/// The compiler: from a frame's CallList and what is observed of its inputs, to lowered IR.
/// docs/design.md follows a small loop through it.

#include "executor/compiler/lowering/emitter.h"
#include "executor/compiler/translation/translation.h"
#include "executor/runtime/optimizations.h"

namespace sluice::ir {

struct CompilerOptions {
  Target target;
  Optimizations optimizations;
};

struct CompiledFrame {
  /// Its function is as the passes have left it.
  Translated translated;
  LoweredFrame lowered;
};

/// Gives nothing if only the baseline can run the frame; or, with tiering, if that would be
/// quicker.
std::optional<CompiledFrame> compile(const Source& source, Signature observed,
                                     const CompilerOptions& options, Run& run);

}  // namespace sluice::ir

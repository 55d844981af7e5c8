#pragma once

/// The compiler: from a frame's CallList and what is observed of its inputs, to lowered IR.
/// docs/design.md follows a small loop through it.

#include <sluice/executor.h>

#include "executor/compiler/lowering/emitter.h"
#include "executor/compiler/translation/translation.h"

namespace sluice::ir {

struct CompilerOptions {
  Target target;
  std::span<const Optimization> without;

  bool wants(Optimization optimization) const {
    return std::ranges::count(without, optimization) == 0;
  }
};

struct CompiledFrame {
  /// Its function is as the passes have left it.
  Translated translated;
  LoweredFrame lowered;
};

/// Gives nothing if only the baseline can run the frame.
std::optional<CompiledFrame> compile(const Source& source, Signature observed,
                                     const CompilerOptions& options, Run& run);

}  // namespace sluice::ir

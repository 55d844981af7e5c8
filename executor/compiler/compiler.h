#pragma once

#include <optional>
#include <span>

#include <sluice/executor.h>

#include "executor/compiler/block_order.h"
#include "executor/interpreter/program.h"

namespace sluice {

class Plan;

/// Turns the frames of a plan into Programs.
class Sequencer {
 public:
  Sequencer(const Plan& plan, std::span<const Optimization> without);

  /// The frame must be the root or a Loop. Gives nothing if its guards do not say exactly when each
  /// of its nodes is live.
  std::optional<Program> program_for(int frame) const;

 private:
  const Plan& plan_;
  std::span<const Optimization> without_;
  BlockOrder order_;
};

}  // namespace sluice

#pragma once

#include "executor/compiler/lowering/loop_nest.h"

namespace sluice::ir {

/// How the loops of a nest step through it. No choice here changes any result.
struct NestPlan {
  static constexpr int no_axis = -1;

  /// The axis along which it works on several elements at once, and on how many.
  int vector_axis = no_axis;
  int lanes = 1;
  /// For each outer axis, how many elements or vectors it works on side by side. That shares loads,
  /// and gives the processor sums that do not wait for one another.
  std::vector<std::int64_t> tiles = {};

  /// In instructions, roughly.
  double cost = 0;

  int lanes_along(int axis) const { return axis == vector_axis ? lanes : 1; }
};

/// The cost of each lane of a vector whose elements are not neighbours in memory.
inline constexpr double gathering_cost = 1.25;

NestPlan plan_nest(const LoopNest& nest, const VectorUnit& unit);

}  // namespace sluice::ir

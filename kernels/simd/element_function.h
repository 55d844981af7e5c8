#pragma once

#include <array>
#include <cstdint>

#include "core/ir/term.h"

namespace sluice {

/// A function of one or two elements of one type.
struct ElementFunction {
  /// Writes `count` results, and never throws. `out` may be `x` or `y`, but must not overlap them
  /// otherwise.
  using Loop = void (*)(const void* x, const void* y, void* out, std::int64_t count);
  /// The operand, if any, that is one element for the whole loop.
  enum Repeated : std::uint8_t { neither, first, second };

  DType operand_type = DType::unknown;
  DType result_type = DType::unknown;
  ir::ScalarFunction scalar = nullptr;
  /// By Repeated; null where the function has not been vectorised.
  std::array<Loop, 3> loops = {};
  /// The cost of an element, in the units of piece_cost.
  int cost = 1;
  /// The same in the IR's primitives. It is null, or gives no Term, where they will not do.
  Term (*formula)(Term x, Term y) = nullptr;
};

}  // namespace sluice

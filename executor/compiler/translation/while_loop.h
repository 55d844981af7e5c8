#pragma once

#include <optional>
#include <vector>

#include "executor/baseline/call_list.h"

namespace sluice::ir {

/// A loop's steps as a condition followed by a body. In the IR those share only the variables.
struct WhileLoop {
  /// Nothing if the loop has no such form: if it does work on its way out, or if its body needs a
  /// value from its condition that cannot be computed again.
  static std::optional<WhileLoop> of(const CallList& list, const Guards& guards);

  /// The index of the body's first step.
  std::size_t body = 0;
  /// The steps of the condition that the body has to repeat, in order.
  std::vector<std::size_t> repeated = {};
};

}  // namespace sluice::ir

#pragma once

/// The numbers from a start up to a limit in equal steps, for Range and RaggedRange.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>

#include "core/ir/element_functions.h"
#include "core/support/errors.h"
#include "kernels/simd/simd_for.h"

namespace sluice {

using RangeTypes = Union<Floats, Indices>;

/// Throws Error if the steps do not lead to the limit, or are too many.
template <class T>
std::int64_t range_length(T start, T limit, T delta) {
  if (delta == 0 || (delta > 0 ? start > limit : start < limit)) {
    throw error("steps of {} do not lead from {} to {}", delta, start, limit);
  }
  constexpr std::int64_t too_long = std::int64_t{1} << 62;
  if constexpr (std::is_floating_point_v<T>) {
    const T length = std::ceil(std::abs((limit - start) / delta));
    if (length < static_cast<T>(too_long)) return static_cast<std::int64_t>(length);
  } else {
    const auto distance = [](std::int64_t a, std::int64_t b) {
      return static_cast<std::uint64_t>(std::max(a, b)) -
             static_cast<std::uint64_t>(std::min(a, b));
    };
    if (start == limit) return 0;
    const std::uint64_t steps = (distance(start, limit) - 1) / distance(delta, 0);
    if (steps < too_long) return static_cast<std::int64_t>(steps) + 1;
  }
  throw error("there are too many steps of {} from {} to {}", delta, start, limit);
}

template <class T>
void fill_range(std::span<T> values, T start, T delta) {
  // Integers wrap round on the way, though every result is in range.
  using Number = decltype(wrapping(T{}));
  simd_for(std::ssize(values), [=](std::int64_t i) {
    values[i] = static_cast<T>(static_cast<Number>(start) +
                               static_cast<Number>(i) * static_cast<Number>(delta));
  });
}

}  // namespace sluice

#pragma once

/// Sharing a loop among threads.

#include <algorithm>
#include <cstdint>

#include <sluice/registry.h>

namespace sluice {

/// The quotient, rounded up, of a count and a positive divisor.
constexpr std::int64_t divide_up(std::int64_t count, std::int64_t divisor) {
  return count / divisor + (count % divisor == 0 ? 0 : 1);
}

/// The work that is worth handing to another thread, in cheap steps on one element each.
inline constexpr std::int64_t piece_cost = 1 << 17;

/// Calls body(first, last) on ranges that together make up [0, count), on several threads if items
/// of that cost make it pay. The ranges depend on nothing but the count and the cost.
template <class F>
void for_each_range(const KernelCall& call, std::int64_t count, std::int64_t item_cost, F body) {
  if (count == 0) return;
  if (count <= piece_cost && item_cost <= piece_cost && count * item_cost <= piece_cost) {
    return body(std::int64_t{0}, count);
  }
  const std::int64_t most = divide_up(piece_cost, std::max<std::int64_t>(item_cost, 1));
  const std::int64_t length = divide_up(count, divide_up(count, most));
  call.parallel_for(divide_up(count, length), [&](std::int64_t piece) {
    body(piece * length, std::min(count, (piece + 1) * length));
  });
}

/// Likewise, but calls body(index) for each index.
template <class F>
void for_each_index(const KernelCall& call, std::int64_t count, std::int64_t item_cost, F body) {
  for_each_range(call, count, item_cost, [&](std::int64_t first, std::int64_t last) {
    for (std::int64_t index = first; index < last; ++index) body(index);
  });
}

}  // namespace sluice

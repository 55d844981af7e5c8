#pragma once

/// Sharing a loop among threads.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <functional>

#include <sluice/registry.h>

#include "core/ops/run_context.h"

namespace sluice {

/// The quotient, rounded up, of a count and a positive divisor.
constexpr std::int64_t divide_up(std::int64_t count, std::int64_t divisor) {
  return count / divisor + (count % divisor == 0 ? 0 : 1);
}

/// The work that is worth handing to another thread, in cheap steps on one element each.
inline constexpr std::int64_t piece_cost = 1 << 17;
/// For comparing that with the compiler's rough times.
inline constexpr std::int64_t work_in_a_nanosecond = 4;

/// How finely a loop may be cut: into ranges of at least `least` items, which start at multiples of
/// `step`. `least` must be such a multiple.
struct Grain {
  std::int64_t least = 1;
  std::int64_t step = 1;
};

/// Calls body(first, last) on ranges that together make up [0, count), on several threads if items
/// of that cost make it pay. The ranges depend on nothing but the count, the cost and the grain.
template <class F>
void for_each_range(const KernelCall& call, std::int64_t count, std::int64_t item_cost, Grain grain,
                    F body) {
  if (count == 0) return;
  const bool is_cheap =
      count <= piece_cost && item_cost <= piece_cost && count * item_cost <= piece_cost;
  if (is_cheap || count < 2 * grain.least) return body(std::int64_t{0}, count);
  const std::int64_t length = divide_up(piece_cost, std::max<std::int64_t>(item_cost, 1));
  const std::int64_t most = count / grain.least;
  std::int64_t pieces = std::min(divide_up(count, length), most);
  // Three pieces take two threads as long as four do, so a few are made a power of two.
  if (pieces < 16) {
    pieces = std::min(std::bit_ceil<std::uint64_t>(pieces), std::bit_floor<std::uint64_t>(most));
  }
  const std::int64_t steps = count / grain.step;
  const auto start = [&](std::int64_t piece) {
    return (steps / pieces * piece + std::min(piece, steps % pieces)) * grain.step;
  };
  const auto run_piece = [&](std::int64_t piece) {
    body(start(piece), piece + 1 == pieces ? count : start(piece + 1));
  };
  const bool is_short = count <= 4 * length && item_cost <= piece_cost;
  if (!is_short || call.context().shares_short_job(pieces, count * item_cost)) {
    return call.parallel_for(pieces, std::cref(run_piece));
  }
  for (std::int64_t piece = 0; piece < pieces; ++piece) run_piece(piece);
}

template <class F>
void for_each_range(const KernelCall& call, std::int64_t count, std::int64_t item_cost, F body) {
  for_each_range(call, count, item_cost, Grain{}, body);
}

/// Likewise, but calls body(index) for each index.
template <class F>
void for_each_index(const KernelCall& call, std::int64_t count, std::int64_t item_cost, F body) {
  for_each_range(call, count, item_cost, [&](std::int64_t first, std::int64_t last) {
    for (std::int64_t index = first; index < last; ++index) body(index);
  });
}

}  // namespace sluice

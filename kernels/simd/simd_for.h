#pragma once

/// Plain loops that the compiler vectorises.

#include <cstdint>

#include "core/support/instruction_set.h"

namespace sluice {

/// Calls body(0) to body(count - 1), vectorised. No call may read what another writes. It has the
/// instructions of the function that it is in, which should be vectorized().
template <class F>
[[gnu::always_inline]] inline void simd_for(std::int64_t count, F body) {
#pragma omp simd
  for (std::int64_t i = 0; i < count; ++i) body(i);
}

template <class F>
[[gnu::flatten]] void call_inlined(F body) {
  body();
}

/// Calls body(), compiled for the instruction set in use. Choosing that costs a call or two, so it
/// is best done outside any loop over short rows.
template <class F>
void run_vectorized(F body) {
  vectorized<&call_inlined<F>>()(body);
}

/// simd_for(), compiled for the instruction set in use.
template <class F>
void vectorized_for(std::int64_t count, F body) {
  run_vectorized([=] { simd_for(count, body); });
}

}  // namespace sluice

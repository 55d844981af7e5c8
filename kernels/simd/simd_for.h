#pragma once

#include <cstdint>

namespace sluice {

/// Calls body(0) to body(count - 1), vectorised. No call may read what another writes.
template <class F>
[[gnu::always_inline]] inline void simd_for(std::int64_t count, F body) {
#pragma omp simd
  for (std::int64_t i = 0; i < count; ++i) body(i);
}

}  // namespace sluice

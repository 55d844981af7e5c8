#pragma once

#include <cstdint>

#include "kernels/simd/matrix_views.h"

namespace sluice {

/// A matrix product in each channel: out[i, c] is the sum over k of a[i, k, c] * b[k, c]. Channels
/// are contiguous; `a` gives the first of each, and `b` and `out` are dense. For float and double.
template <class T>
struct DepthwiseProduct {
  std::int64_t rows, depth, channels;
  GatheredView<T> a;
  const T* b;
  T* out;
  /// Whether each sum starts from what `out` holds.
  bool accumulates = false;

  void compute() const;
};

}  // namespace sluice

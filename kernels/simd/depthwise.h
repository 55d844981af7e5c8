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

/// The same sums, for neighbouring outputs of the commonest windows. Their taps share pixels, each
/// of which this loads only once.
struct DepthwiseLine {
  static constexpr std::int64_t most_outputs = 64, most_row_taps = 7;
  /// The most pixels that a row of the window passes over.
  static constexpr std::int64_t most_extent = 2 * most_outputs + 3;

  static bool suits(std::int64_t row_taps, std::int64_t column_taps, std::int64_t stride,
                    std::int64_t channels);

  std::int64_t outputs, channels, row_taps, column_taps, stride;
  /// The places of those pixels, with room for `most_extent` in each row.
  const float* const* pixels;
  const float* filter;
  float* out;

  void compute() const;
};

}  // namespace sluice

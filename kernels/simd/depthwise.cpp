#include "kernels/simd/depthwise.h"

#include "kernels/simd/gemm.h"

#define HWY_TARGET_INCLUDE "kernels/simd/depthwise.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/vectors.h"

HWY_BEFORE_NAMESPACE();
namespace sluice::HWY_NAMESPACE {
namespace {

/// Computes one vector of channels, from `channel` on, in `height` rows.
template <int height, int lanes, class T>
HWY_INLINE void multiply_channels(const DepthwiseProduct<T>& product, std::int64_t row,
                                  std::int64_t channel) {
  constexpr hn::CappedTag<T, lanes> tag;
  const std::int64_t channels = product.channels;
  const auto a_rows = row_starts<height>(product.a, row);
  T* const out = product.out + row * channels + channel;
  std::array<hn::Vec<hn::CappedTag<T, lanes>>, height> sums;
#pragma GCC unroll 8
  for (int i = 0; i < height; ++i) {
    sums[i] = product.accumulates ? hn::LoadU(tag, out + i * channels) : hn::Zero(tag);
  }
  for (std::int64_t k = 0; k < product.depth; ++k) {
    const auto weights = hn::LoadU(tag, product.b + k * channels + channel);
    const std::int64_t column = product.a.column_offset(k) + channel;
#pragma GCC unroll 8
    for (int i = 0; i < height; ++i) {
      sums[i] = hn::MulAdd(hn::LoadU(tag, a_rows[i] + column), weights, sums[i]);
    }
  }
#pragma GCC unroll 8
  for (int i = 0; i < height; ++i) hn::StoreU(sums[i], tag, out + i * channels);
}

/// Channels that do not fill a vector are left to narrower ones.
template <int height, int lanes, class T>
void multiply_rows(const DepthwiseProduct<T>& product, std::int64_t row, std::int64_t channel = 0) {
  for (; channel + lanes <= product.channels; channel += lanes) {
    multiply_channels<height, lanes>(product, row, channel);
  }
  if constexpr (lanes > 1) {
    if (channel < product.channels) multiply_rows<height, lanes / 2>(product, row, channel);
  }
}

template <class T>
void multiply_depthwise(const DepthwiseProduct<T>& product) {
  constexpr int height = 8;
  std::int64_t row = 0;
  for (; row + height <= product.rows; row += height) {
    multiply_rows<height, lanes_of<T>>(product, row);
  }
  for (; row < product.rows; ++row) multiply_rows<1, lanes_of<T>>(product, row);
}

/// Computes `width` outputs of a line, from `first` on.
template <int taps, int stride, int width>
void slide_tile(const DepthwiseLine line, std::int64_t first) {
  const std::int64_t channels = line.channels;
  for (std::int64_t next = 0; next < channels; next += lanes_of<float>) {
    const std::int64_t channel = std::min(next, channels - lanes_of<float>);
    std::array<Vector<float>, width> sums;
#pragma GCC unroll 8
    for (int i = 0; i < width; ++i) sums[i] = hn::Zero(widest<float>);
    for (std::int64_t row = 0; row < line.row_taps; ++row) {
      std::array<Vector<float>, taps> weights;
#pragma GCC unroll 8
      for (int tap = 0; tap < taps; ++tap)
        weights[tap] = load(line.filter + (row * taps + tap) * channels + channel);
      const float* const* pixels = line.pixels + row * DepthwiseLine::most_extent + first * stride;
#pragma GCC unroll 32
      for (int column = 0; column < (width - 1) * stride + taps; ++column) {
        Vector<float> x = load(pixels[column] + channel);
        keep_in_register(x);
#pragma GCC unroll 8
        for (int i = 0; i < width; ++i) {
          const int tap = column - i * stride;
          if (tap >= 0 && tap < taps) sums[i] = hn::MulAdd(x, weights[tap], sums[i]);
        }
      }
    }
#pragma GCC unroll 8
    for (int i = 0; i < width; ++i) store(sums[i], line.out + (first + i) * channels + channel);
  }
}

/// The tiles are as even as they can be, since a narrow one waits for its own sums.
template <int taps, int stride, int width = 8>
void slide_tiles(const DepthwiseLine& line, std::int64_t first = 0) {
  const auto needs_this_width = [&] {
    const std::int64_t left = line.outputs - first;
    return left > (left + width - 1) / width * (width - 1);
  };
  for (; needs_this_width(); first += width) slide_tile<taps, stride, width>(line, first);
  if constexpr (width > 1) {
    if (first < line.outputs) slide_tiles<taps, stride, width - 1>(line, first);
  }
}

void slide(const DepthwiseLine& line) {
  if (line.column_taps == 3)
    return line.stride == 1 ? slide_tiles<3, 1>(line) : slide_tiles<3, 2>(line);
  line.stride == 1 ? slide_tiles<5, 1>(line) : slide_tiles<5, 2>(line);
}

}  // namespace
}  // namespace sluice::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sluice {

template <class T>
void DepthwiseProduct<T>::compute() const {
  SLUICE_DISPATCH(multiply_depthwise<T>)(*this);
}

bool DepthwiseLine::suits(std::int64_t row_taps, std::int64_t column_taps, std::int64_t stride,
                          std::int64_t channels) {
  return row_taps <= most_row_taps && (column_taps == 3 || column_taps == 5) && stride <= 2 &&
         channels >= vector_lanes<float>();
}

void DepthwiseLine::compute() const { SLUICE_DISPATCH(slide)(*this); }

template struct DepthwiseProduct<float>;
template struct DepthwiseProduct<double>;

}  // namespace sluice
#endif

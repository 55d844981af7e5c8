#include "kernels/simd/depthwise.h"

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

}  // namespace
}  // namespace sluice::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sluice {

template <class T>
void DepthwiseProduct<T>::compute() const {
  SLUICE_DISPATCH(multiply_depthwise<T>)(*this);
}

template struct DepthwiseProduct<float>;
template struct DepthwiseProduct<double>;

}  // namespace sluice
#endif

#include "kernels/simd/winograd_transforms.h"

#define HWY_TARGET_INCLUDE "kernels/simd/winograd_transforms.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/vectors.h"

HWY_BEFORE_NAMESPACE();
namespace sluice::HWY_NAMESPACE {
namespace {

template <std::size_t size>
using Line = std::array<Vector<float>, size>;

HWY_INLINE Line<4> filter_line(const Line<3>& g) {
  const Vector<float> half = hn::Set(widest<float>, 0.5F);
  return {g[0], (g[0] + g[2] + g[1]) * half, (g[0] + g[2] - g[1]) * half, g[2]};
}

HWY_INLINE Line<4> input_line(const Line<4>& d) {
  return {d[0] - d[2], d[1] + d[2], d[2] - d[1], d[1] - d[3]};
}

HWY_INLINE Line<2> output_line(const Line<4>& m) {
  return {m[0] + m[1] + m[2], m[1] - m[2] - m[3]};
}

/// Applies a transform along both axes of a square of pixels, in every channel. The pixels are at
/// source(row, column), and the results go to target(row, column). Gives zeros if those are all
/// finite.
template <std::size_t from, std::size_t to, Line<to> (*transform)(const Line<from>&), class Source,
          class Target>
HWY_INLINE Vector<float> transform_pixels(std::int64_t channels, Source source, Target target) {
  const Vector<float> zeros = hn::Zero(widest<float>);
  Vector<float> probe = zeros;
  for (std::int64_t next = 0; next < channels; next += lanes_of<float>) {
    const std::int64_t channel = std::min(next, channels - lanes_of<float>);
    std::array<Line<to>, from> rows;
    Line<from> line;
#pragma GCC unroll 4
    for (std::size_t i = 0; i < from; ++i) {
#pragma GCC unroll 4
      for (std::size_t j = 0; j < from; ++j) line[j] = load(source(i, j) + channel);
      rows[i] = transform(line);
    }
#pragma GCC unroll 4
    for (std::size_t j = 0; j < to; ++j) {
#pragma GCC unroll 4
      for (std::size_t i = 0; i < from; ++i) line[i] = rows[i][j];
      const Line<to> column = transform(line);
#pragma GCC unroll 4
      for (std::size_t i = 0; i < to; ++i) {
        store(column[i], target(i, j) + channel);
        probe = hn::MulAdd(column[i], zeros, probe);
      }
    }
  }
  return probe;
}

void filter_transform(const float* filter, std::int64_t size, float* out) {
  transform_pixels<3, 4, filter_line>(
      size, [=](int i, int j) { return filter + (3 * i + j) * size; },
      [=](int i, int j) { return out + (4 * i + j) * size; });
}

void input_transform(GatheredView<float> pixels, WinogradTiles factors) {
  const std::int64_t across = pixels.column_offsets[1];
  const std::int64_t down = pixels.column_offsets[4];
  for (std::int64_t tile = 0; tile < factors.count; ++tile) {
    const float* const corner = pixels.row_start(tile);
    float* const out = factors.data + tile * factors.stride;
    transform_pixels<4, 4, input_line>(
        factors.channels, [=](int i, int j) { return corner + i * down + j * across; },
        [=](int i, int j) { return out + (4 * i + j) * factors.channels; });
  }
}

bool output_transform(WinogradTiles products, float* const* pixels) {
  const std::int64_t channels = products.channels;
  Vector<float> probe = hn::Zero(widest<float>);
  for (std::int64_t tile = 0; tile < products.count; ++tile) {
    const float* const first = products.data + tile * products.stride;
    std::array<float*, 4> out;
    std::copy_n(pixels + 4 * tile, 4, out.begin());
    probe += transform_pixels<4, 2, output_line>(
        channels, [=](int i, int j) { return first + (4 * i + j) * channels; },
        [=](int i, int j) { return out[2 * i + j]; });
  }
  return hn::AllTrue(widest<float>, probe == hn::Zero(widest<float>));
}

}  // namespace
}  // namespace sluice::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sluice {

void transform_filter(const float* filter, std::int64_t size, float* out) {
  SLUICE_DISPATCH(filter_transform)(filter, size, out);
}

void transform_inputs(const GatheredView<float>& pixels, const WinogradTiles& factors) {
  SLUICE_DISPATCH(input_transform)(pixels, factors);
}

bool transform_outputs(const WinogradTiles& products, float* const* pixels) {
  return SLUICE_DISPATCH(output_transform)(products, pixels);
}

}  // namespace sluice
#endif

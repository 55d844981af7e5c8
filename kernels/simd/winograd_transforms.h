#pragma once

/// The three transforms of Winograd's F(2 x 2, 3 x 3). In one dimension, inputs d0 to d3 and taps
/// g0 to g2 give two outputs with four products, not six:
///
///     m0 = (d0 - d2) g0                      y0 = m0 + m1 + m2
///     m1 = (d1 + d2) (g0 + g1 + g2) / 2      y1 = m1 - m2 - m3
///     m2 = (d2 - d1) (g0 - g1 + g2) / 2
///     m3 = (d1 - d3) g2
///
/// Applied along both axes, a *tile* of 4 x 4 inputs gives 2 x 2 outputs with 16 products, not 36.
/// Each transform works on every channel alike, and there must be at least 16 of them.

#include <cstdint>

#include "kernels/simd/matrix_views.h"

namespace sluice {

inline constexpr int winograd_products = 16;
inline constexpr int least_winograd_channels = 16;

/// The factors or the products of some tiles: for each tile, 16 rows of `channels`.
struct WinogradTiles {
  float* data;
  std::int64_t count, channels, stride;
};

/// Turns the 9 planes of a filter, of `size` weights each, into 16.
void transform_filter(const float* filter, std::int64_t size, float* out);
/// `pixels` has a row for each tile, and a column for each of its 16 pixels.
void transform_inputs(const GatheredView<float>& pixels, const WinogradTiles& factors);
/// `pixels` has the places of the 4 outputs of each tile. Tells whether all of those are finite.
bool transform_outputs(const WinogradTiles& products, float* const* pixels);

}  // namespace sluice

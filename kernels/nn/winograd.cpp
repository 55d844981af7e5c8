#include "kernels/nn/winograd.h"

#include <algorithm>
#include <array>

#include "kernels/nn/packed_matrices.h"
#include "kernels/nn/patches.h"
#include "kernels/simd/winograd_transforms.h"

namespace sluice {
namespace {

/// The window whose patches are the input tiles.
Window input_tiles(Window window) {
  for (WindowAxis* axis : {&window.rows, &window.columns}) {
    axis->taps = 4;
    axis->stride = 2;
    axis->output = divide_up(axis->output, 2);
  }
  return window;
}

/// The same tiles, on the output.
Window output_tiles(Window tiles) {
  for (WindowAxis* axis : {&tiles.rows, &tiles.columns}) {
    *axis = {.input = 2 * axis->output, .taps = 2, .output = axis->output, .stride = 2};
  }
  return tiles;
}

/// The filter as 16 packed matrices of [input channel, output channel].
Tensor winograd_filter(const KernelCall& call, const Convolution& convolution,
                       const Tensor& filter) {
  const std::int64_t inputs = convolution.group_inputs;
  const std::int64_t outputs = convolution.group_outputs;
  // Packing only moves weights, so it can come first, while there are fewer.
  const Tensor taps = PackedMatrices<float>::pack(
      call, inputs, outputs, {filter.values<float>().data(), outputs}, 9, inputs * outputs);
  const std::int64_t size = taps.shape()[1];
  Tensor result = call.allocate(DType::float32, {winograd_products, size});
  transform_filter(taps.values<float>().data(), size, result.mutable_values<float>().data());
  return result;
}

/// Room for the factors or the products of a block of tiles.
class TileBuffer {
 public:
  /// A spare cache line after each tile keeps a product's rows out of each other's cache sets.
  TileBuffer(const KernelCall& call, std::int64_t most, std::int64_t channels)
      : channels_(channels),
        buffer_(call.allocate(DType::float32, {most, winograd_products * channels + 16})) {}

  WinogradTiles first(std::int64_t count) {
    return {static_cast<float*>(buffer_.mutable_data()), count, channels_, buffer_.shape()[1]};
  }

 private:
  std::int64_t channels_;
  Tensor buffer_;
};

/// Sums over the input channels: one matrix product for each of a tile's 16 places.
void multiply_tiles(const KernelCall& call, const WinogradTiles& factors,
                    const PackedMatrices<float>& filter, const WinogradTiles& products) {
  const auto product_at = [&](std::int64_t place) {
    const MatrixView<float> a{factors.data + place * factors.channels, factors.stride};
    return filter.product(factors.count, a, place, products.data + place * products.channels,
                          products.stride);
  };
  for_each_index(call, winograd_products, product_at(0).cost(),
                 [&](std::int64_t place) { product_at(place).compute(); });
}

}  // namespace

bool suits_winograd(const Convolution& convolution) {
  const Window& window = convolution.window;
  const auto is_plain = [](const WindowAxis& axis) {
    return axis.taps == 3 && axis.stride == 1 && axis.dilation == 1;
  };
  const std::int64_t tiles = input_tiles(window).outputs();
  return convolution.groups == 1 && is_plain(window.rows) && is_plain(window.columns) &&
         std::min(convolution.group_inputs, convolution.group_outputs) >= least_winograd_channels &&
         tiles >= 4 && window.outputs() > 5 * tiles / 2;
}

Tensor convolve_by_winograd(const KernelCall& call, const Convolution& convolution,
                            const Tensor& input, Filter filter) {
  const std::int64_t inputs = convolution.group_inputs;
  const std::int64_t outputs = convolution.group_outputs;
  const auto transform = [&] { return winograd_filter(call, convolution, filter.weights); };
  const PackedMatrices<float> weights{inputs, outputs,
                                      filter.prepared(call, {FilterForm::winograd}, transform)};
  const Window tiles = input_tiles(convolution.window);
  const Window targets = output_tiles(tiles);
  Tensor result = call.allocate(DType::float32,
                                {tiles.batch, targets.rows.input, targets.columns.input, outputs});
  float* const out = result.mutable_values<float>().data();

  // A block should stay in the cache, but be long enough to repay reading the filter.
  const bool has_small_filter = inputs * outputs <= 64 * 64;
  const std::int64_t block = has_small_filter ? 24 : 48;
  const auto convolve_range = [&](std::int64_t begin, std::int64_t end) {
    Patches<float> patches(call, tiles, input, 1);
    TileBuffer factors(call, std::min(block, end - begin), inputs);
    TileBuffer products(call, std::min(block, end - begin), outputs);
    std::array<std::int64_t, most_patches> offsets;
    for_each_block(begin, end, block, [&](std::int64_t first, std::int64_t count) {
      transform_inputs(patches.gather(first, count), factors.first(count));
      multiply_tiles(call, factors.first(count), weights, products.first(count));
      list_origins(targets, first, count, outputs, offsets.data());
      transform_outputs(products.first(count), out, offsets.data(),
                        targets.columns.input * outputs);
    });
  };
  for_each_range(call, tiles.outputs(), 4 * convolution.pixel_cost(),
                 {has_small_filter ? 8 : block, 8}, convolve_range);
  return result;
}

}  // namespace sluice

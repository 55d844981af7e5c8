#include "kernels/nn/winograd.h"

#include <algorithm>
#include <array>
#include <atomic>

#include "kernels/nn/patches.h"
#include "kernels/simd/winograd_transforms.h"

namespace sluice {
namespace {

/// A block of tiles should stay in the cache, but be long enough to repay reading the filter.
constexpr std::int64_t short_block = 24, long_block = 48;

bool has_small_filter(const Convolution& convolution) {
  return convolution.group_inputs * convolution.group_outputs <= 64 * 64;
}

Window input_tiles(Window window) {
  for (WindowAxis* axis : {&window.rows, &window.columns}) {
    axis->taps = 4;
    axis->stride = 2;
    axis->output = divide_up(axis->output, 2);
  }
  return window;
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

}  // namespace

/// The lines of the output in [first, last), which start at `data`.
struct WinogradMethod::Lines {
  const Convolution& convolution;
  float* data;
  std::int64_t first, last;

  /// Lists the places of the four pixels of some tiles. Those outside the lines go to `spare`.
  void list_pixels(const Window& tiles, std::int64_t first_tile, std::int64_t count, float* spare,
                   float** pixels) const {
    const std::int64_t height = convolution.window.rows.output;
    const std::int64_t width = convolution.window.columns.output;
    const std::int64_t channels = convolution.group_outputs;
    std::int64_t image = first_tile / tiles.outputs_per_image();
    std::int64_t top = 2 * (first_tile / tiles.columns.output % tiles.rows.output);
    std::int64_t left = 2 * (first_tile % tiles.columns.output);
    for (; count > 0; --count) {
      for (std::int64_t row = top; row < top + 2; ++row) {
        const std::int64_t line = image * height + row;
        const std::int64_t end = row < height && line >= first && line < last ? width : 0;
        for (std::int64_t column = left; column < left + 2; ++column)
          *pixels++ = column < end ? data + ((line - first) * width + column) * channels : spare;
      }
      left += 2;
      if (left < width) continue;
      left = 0;
      top += 2;
      if (top < height) continue;
      top = 0;
      ++image;
    }
  }

  void mend(const KernelCall& call, Operands operands) const {
    const std::int64_t width = convolution.window.columns.output;
    DirectMethod<float>(convolution).mend(call, operands, data, first * width, last * width);
  }
};

bool WinogradMethod::suits(const Convolution& convolution) {
  const Window& window = convolution.window;
  const auto is_plain = [](const WindowAxis& axis) {
    return axis.taps == 3 && axis.stride == 1 && axis.dilation == 1;
  };
  const std::int64_t tiles = input_tiles(window).outputs();
  return convolution.groups == 1 && is_plain(window.rows) && is_plain(window.columns) &&
         std::min(convolution.group_inputs, convolution.group_outputs) >= least_winograd_channels &&
         tiles >= 4 && window.outputs() > 5 * tiles / 2;
}

WinogradMethod::WinogradMethod(const Convolution& convolution)
    : ConvolutionMethod(convolution),
      tiles_(input_tiles(convolution.window)),
      filter_(convolution.group_inputs, convolution.group_outputs),
      block_(has_small_filter(convolution) ? short_block : long_block),
      least_tiles_(has_small_filter(convolution) ? 8 : long_block) {}

std::optional<Shape> WinogradMethod::prepared_shape() const {
  return filter_.shape(winograd_products);
}

/// The filter as 16 packed matrices of [input channel, output channel].
Tensor WinogradMethod::prepare(const KernelCall& call, Filter filter) const {
  return filter.prepared(call, {FilterForm::winograd}, [&] {
    constexpr std::int64_t taps = 9;
    const MatrixView<float> first{filter.weights.values<float>().data(),
                                  convolution().group_outputs};
    // Packing only moves weights, so it can come first, while there are fewer.
    const Tensor packed = filter_.pack(call, first, taps, filter.weights.size() / taps);
    Tensor result = call.allocate(DType::float32, filter_.shape(winograd_products));
    transform_filter(packed.values<float>().data(), packed.shape()[1],
                     result.mutable_values<float>().data());
    return result;
  });
}

auto WinogradMethod::rows() const -> Rows {
  const Window& window = convolution().window;
  return {window.batch * window.rows.output, {2 * divide_up(block_, tiles_.columns.output), 2}};
}

void WinogradMethod::compute_rows(const KernelCall& call, Operands operands, float* out,
                                  std::int64_t first, std::int64_t last) const {
  const std::int64_t height = convolution().window.rows.output;
  const auto first_tile_on = [&](std::int64_t line) {
    return (line / height * tiles_.rows.output + line % height / 2) * tiles_.columns.output;
  };
  const Lines lines{convolution(), out, first, last};
  const std::int64_t end = first_tile_on(last - 1) + tiles_.columns.output;
  if (!compute_tiles(call, operands, first_tile_on(first), end, lines)) lines.mend(call, operands);
}

/// Ranges of tiles share the work of a small image more evenly than its lines would.
void WinogradMethod::compute(const KernelCall& call, Operands operands, float* out) const {
  const Lines lines{convolution(), out, 0, rows().count};
  std::atomic<bool> are_finite = true;
  for_each_range(call, tiles_.outputs(), 4 * convolution().pixel_cost(), {least_tiles_, 8},
                 [&](std::int64_t first, std::int64_t last) {
                   if (!compute_tiles(call, operands, first, last, lines)) are_finite = false;
                 });
  if (!are_finite) lines.mend(call, operands);
}

bool WinogradMethod::compute_tiles(const KernelCall& call, Operands operands, std::int64_t first,
                                   std::int64_t last, const Lines& out) const {
  const std::int64_t inputs = convolution().group_inputs;
  const std::int64_t outputs = convolution().group_outputs;
  Patches<float> patches(call, tiles_, operands.input, inputs, 1);
  TileBuffer factor_buffer(call, std::min(block_, last - first), inputs);
  TileBuffer product_buffer(call, std::min(block_, last - first), outputs);
  Tensor spare = call.allocate(DType::float32, {outputs});
  std::array<float*, 4 * long_block> pixels;
  bool are_finite = true;
  for_each_block(first, last, block_, [&](std::int64_t start, std::int64_t count) {
    const WinogradTiles factors = factor_buffer.first(count);
    const WinogradTiles products = product_buffer.first(count);
    transform_inputs(patches.gather(start, count), factors);
    // The sums over the input channels are one matrix product for each of a tile's 16 places.
    const auto product_at = [&](std::int64_t place) {
      return filter_.product(
          count, MatrixView<float>{factors.data + place * inputs, factors.stride},
          operands.prepared, place, products.data + place * outputs, products.stride);
    };
    const bool is_whole = last - first == tiles_.outputs();
    for_each_index(call, winograd_products, is_whole ? product_at(0).cost() : 0,
                   [&](std::int64_t place) { product_at(place).compute(); });
    out.list_pixels(tiles_, start, count, spare.mutable_values<float>().data(), pixels.data());
    are_finite &= transform_outputs(products, pixels.data());
  });
  return are_finite;
}

}  // namespace sluice

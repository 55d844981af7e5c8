#include <algorithm>

#include "kernels/math/reductions.h"
#include "kernels/nn/convolution.h"
#include "kernels/nn/packed_matrices.h"
#include "kernels/nn/patches.h"
#include "kernels/simd/depthwise.h"
#include "kernels/support/copying.h"

namespace sluice {
namespace {

/// Tells whether the input's gradient is itself a convolution, with no negative padding, and one
/// that does not spend most of its work on padding.
bool is_reversible(const Window& window) {
  const auto suits = [](const WindowAxis& axis) {
    return axis.stride == 1 && axis.padding_before < axis.reach();
  };
  return suits(window.rows) && suits(window.columns) &&
         window.rows.input * window.columns.input <= 3 * window.outputs_per_image() / 2;
}

/// That convolution goes from the output to the input.
Convolution reversed(Convolution convolution) {
  for (WindowAxis* axis : {&convolution.window.rows, &convolution.window.columns}) {
    std::swap(axis->input, axis->output);
    axis->padding_before = axis->reach() - 1 - axis->padding_before;
  }
  std::swap(convolution.group_inputs, convolution.group_outputs);
  return convolution;
}

/// Its filter has the taps in reverse order, and each group's matrix transposed.
Tensor reversed_filter(const KernelCall& call, const Convolution& convolution,
                       const Tensor& filter) {
  const std::int64_t taps = convolution.window.taps();
  const std::int64_t tap_size = filter.size() / taps;
  const StridedRegion region = {
      {taps, convolution.group_outputs, convolution.groups, convolution.group_inputs},
      {-tap_size, 1, convolution.group_outputs, convolution.output_channels()},
      (taps - 1) * tap_size};
  return read_region(call, filter, region, region.sizes);
}

/// Adds each output's gradient, times the weights, to the input pixels under its window.
template <class T>
void spread_depthwise(const KernelCall& call, const Convolution& convolution, const T* filter,
                      const T* gradient, T* result) {
  const std::int64_t channels = convolution.output_channels();
  convolution.window.for_each_output_by_image(call, [&](std::int64_t output) {
    const T* const dy = gradient + output * channels;
    convolution.window.for_each_tap(output, [&](std::int64_t tap, std::int64_t pixel) {
      T* const dx = result + pixel * channels;
      const T* const w = filter + tap * channels;
      simd_for(channels, [=](std::int64_t i) { dx[i] += dy[i] * w[i]; });
    });
  });
}

template <class T>
Tensor depthwise_input_gradient(const KernelCall& call, const Convolution& convolution,
                                const Tensor& filter, const Tensor& gradient) {
  // Each output channel has a copy of its input channel, and the copies' gradients are summed.
  const Convolution copies{convolution.window, convolution.output_channels(), 1, 1};
  Tensor result;
  if (is_reversible(copies.window)) {
    result = convolve<T>(call, reversed(copies), gradient, {reversed_filter(call, copies, filter)});
  } else {
    result = allocate_zeros(call, dtype_of<T>, copies.input_shape());
    spread_depthwise(call, copies, filter.values<T>().data(), gradient.values<T>().data(),
                     result.mutable_values<T>().data());
  }
  const Shape by_copy = {result.size() / convolution.group_outputs, convolution.group_outputs};
  return with_shape(
      summation(dtype_of<T>).over(call, with_shape(std::move(result), by_copy), AxisSet().set(1)),
      convolution.input_shape());
}

/// Adds the gradients of one group's patches to the pixels that they came from (col2im).
template <class T>
void add_patches(const Convolution& convolution, std::int64_t first, std::int64_t count,
                 const T* patches, T* result) {
  const Window& window = convolution.window;
  const std::int64_t channels = convolution.group_inputs;
  const bool taps_adjoin = convolution.groups == 1 && window.columns.dilation == 1;
  for (std::int64_t i = 0; i < count; ++i) {
    const auto add = [&](std::int64_t tap, std::int64_t pixel, std::int64_t taps = 1) {
      const T* const from = patches + i * convolution.patch_length() + tap * channels;
      T* const to = result + pixel * convolution.input_channels();
      simd_for(taps * channels, [=](std::int64_t j) { to[j] += from[j]; });
    };
    taps_adjoin ? window.for_each_line(first + i, add) : window.for_each_tap(first + i, add);
  }
}

/// Multiplies the gradient by the transposed filter, which gives that of each patch.
template <class T>
Tensor spread_patches(const KernelCall& call, const Convolution& convolution, Filter filter,
                      const T* gradient) {
  const std::int64_t length = convolution.patch_length();
  const std::int64_t depth = convolution.group_outputs;
  const std::int64_t channels = convolution.output_channels();
  const PackedMatrices<T> matrices(depth, length);
  const Tensor packed = filter.prepared(call, {FilterForm::transposed, convolution.groups}, [&] {
    const MatrixView<T> weights{filter.weights.values<T>().data(), channels};
    return matrices.pack(call, weights.transposed(), convolution.groups, depth);
  });
  Tensor result = allocate_zeros(call, dtype_of<T>, convolution.input_shape());
  T* const dx = result.mutable_values<T>().data();
  const std::int64_t pixels = convolution.window.outputs_per_image();
  const std::int64_t block = std::clamp<std::int64_t>((1 << 15) / length / 8 * 8, 48, most_patches);
  const auto spread_images = [&](std::int64_t begin, std::int64_t end) {
    Tensor buffer = call.allocate(dtype_of<T>, {std::min(block, (end - begin) * pixels), length});
    T* const patches = buffer.mutable_values<T>().data();
    for_each_block(
        begin * pixels, end * pixels, block, [&](std::int64_t first, std::int64_t count) {
          for (std::int64_t group = 0; group < convolution.groups; ++group) {
            const MatrixView<T> dy{gradient + first * channels + group * depth, channels};
            matrices.product(count, dy, packed.values<T>().data(), group, patches, length)
                .compute(call);
            T* const target = dx + group * convolution.group_inputs;
            run_vectorized([&] { add_patches(convolution, first, count, patches, target); });
          }
        });
  };
  for_each_range(call, convolution.window.batch, pixels * convolution.pixel_cost(), spread_images);
  return result;
}

/// Adds to a filter's gradient that from a block of patches: their transpose times their gradient.
template <class T>
void add_filter_gradient(const KernelCall& call, const Convolution& convolution,
                         GatheredView<T> patches, std::int64_t count, const T* gradient, T* sum) {
  const std::int64_t length = convolution.patch_length();
  const std::int64_t channels = convolution.output_channels();
  if (convolution.is_depthwise()) {
    return DepthwiseProduct<T>{length, count, channels, patches.transposed(), gradient, sum, true}
        .compute();
  }
  for (std::int64_t group = 0; group < convolution.groups; ++group) {
    const std::int64_t first = group * convolution.group_outputs;
    Gemm<T, GatheredView>{.rows = length,
                          .depth = count,
                          .columns = convolution.group_outputs,
                          .a = patches.shifted(group * convolution.group_inputs).transposed(),
                          .b = {gradient + first, channels},
                          .out = sum + first,
                          .out_stride = channels,
                          .mode = GemmMode::accumulate}
        .compute(call);
  }
}

}  // namespace

template <class T>
Tensor gradient_of_input(const KernelCall& call, const Convolution& convolution, Filter filter,
                         const Tensor& gradient) {
  if (convolution.is_depthwise()) {
    return depthwise_input_gradient<T>(call, convolution, filter.weights, gradient);
  }
  if (!is_reversible(convolution.window)) {
    return spread_patches(call, convolution, filter, gradient.values<T>().data());
  }
  return convolve<T>(call, reversed(convolution), gradient,
                     {reversed_filter(call, convolution, filter.weights)});
}

template <class T>
Tensor gradient_of_filter(const KernelCall& call, const Convolution& convolution,
                          const Tensor& input, const Tensor& gradient) {
  const std::int64_t pixels = convolution.window.outputs();
  const std::int64_t channels = convolution.output_channels();
  const std::int64_t size = convolution.patch_length() * channels;
  const Tensor images =
      convolution.is_depthwise() ? repeat_channels(call, convolution, input) : input;
  // The pixels are cut into parts, each with a sum of its own, so that threads can share them. A
  // large filter has few parts, since its products are shared instead.
  const std::int64_t most_parts = std::clamp<std::int64_t>((1 << 19) / size, 1, 16);
  const auto parts = static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(
      std::clamp<std::int64_t>(pixels / most_patches, 1, most_parts)));
  Tensor sums = allocate_zeros(call, dtype_of<T>, {parts, size});
  T* const first_sum = sums.mutable_values<T>().data();
  for_each_index(call, parts, pixels / parts * convolution.pixel_cost(), [&](std::int64_t part) {
    Patches<T> patches(call, convolution.window, images.values<T>().data(), images.shape()[3],
                       convolution.group_inputs);
    const auto add_block = [&](std::int64_t first, std::int64_t count) {
      add_filter_gradient(call, convolution, patches.gather(first, count), count,
                          gradient.values<T>().data() + first * channels, first_sum + part * size);
    };
    for_each_block(pixels * part / parts, pixels * (part + 1) / parts, most_patches, add_block);
  });
  return summation(dtype_of<T>).over(call, std::move(sums), AxisSet().set(0));
}

template Tensor gradient_of_input<float>(const KernelCall&, const Convolution&, Filter,
                                         const Tensor&);
template Tensor gradient_of_input<double>(const KernelCall&, const Convolution&, Filter,
                                          const Tensor&);
template Tensor gradient_of_filter<float>(const KernelCall&, const Convolution&, const Tensor&,
                                          const Tensor&);
template Tensor gradient_of_filter<double>(const KernelCall&, const Convolution&, const Tensor&,
                                           const Tensor&);

}  // namespace sluice

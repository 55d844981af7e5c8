/// The greatest or the mean of each channel under a window, and their gradients. Padding counts
/// towards neither.

#include <algorithm>
#include <vector>

#include "core/ir/element_functions.h"
#include "kernels/math/reductions.h"
#include "kernels/nn/window.h"
#include "kernels/support/copying.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

struct PoolAttrs : WindowAttrs {
  explicit PoolAttrs(const Node& node) : WindowAttrs(node), taps(spatial_sizes(node, "ksize")) {}

  Window place_on(const Shape& images) const {
    const Window window = place(images, taps[0], taps[1]);
    for (const WindowAxis& axis : {window.rows, window.columns}) {
      if (std::max(axis.padding_before, axis.padding_after) >= axis.taps) {
        throw error("the padding must be smaller than the window, whose size is {}", axis.taps);
      }
    }
    return window;
  }

  std::array<std::int64_t, 2> taps;
};

PartialShape pool_shape(const Node& node) {
  const PoolAttrs attrs(node);
  const Shape images = attrs.image_sizes(node.input(0).shape());
  return from_channels_last(attrs.layout(), attrs.place_on(images).output_shape(images[3]));
}

/// Combines the pixels under each window, then calls finish(channels, count of pixels) on them.
template <class F>
Tensor pool(const KernelCall& call, const PoolAttrs& attrs, const Reduction& reduction, F finish) {
  const Tensor input = attrs.images(call, call.input(0));
  const Window window = attrs.place_on(input.shape());
  const std::int64_t channels = input.shape()[3];
  Tensor result = call.allocate(input.dtype(), window.output_shape(channels));
  if (result.size() > 0) {
    const std::size_t pixel_bytes = channels * size_of(input.dtype());
    const auto* pixels = static_cast<const std::byte*>(input.data());
    auto* pooled = static_cast<std::byte*>(result.mutable_data());
    const std::int64_t cost = std::min(window.taps(), piece_cost) * (channels + scalar_call_cost);
    for_each_index(call, window.outputs(), cost, [&](std::int64_t output) {
      std::byte* out = pooled + output * pixel_bytes;
      reduction.reset(out, channels);
      std::int64_t count = 0;
      window.for_each_tap(output, [&](std::int64_t /*tap*/, std::int64_t pixel) {
        reduction.combine.run(out, pixels + pixel * pixel_bytes, out, channels);
        ++count;
      });
      finish(out, channels, count);
    });
  }
  return from_channels_last(call, attrs.layout(), std::move(result));
}

Kernel max_pool_kernel(const Node& node) {
  return [attrs = PoolAttrs(node), maximum = maximum_reduction(node.attr<DType>("T"))](
             KernelCall& call) { return pool(call, attrs, maximum, [](auto... /*unused*/) {}); };
}

template <class T>
Tensor average_pool(const KernelCall& call, const PoolAttrs& attrs) {
  return pool(call, attrs, summation(dtype_of<T>),
              [](void* out, std::int64_t channels, std::int64_t count) {
                simd_for(channels,
                         [=](std::int64_t i) { static_cast<T*>(out)[i] /= static_cast<T>(count); });
              });
}

/// The gradient of images of a shape, to which spread(window, output pixel, its gradient, the
/// result) adds the share of each output pixel.
template <class T, class F>
Tensor pool_gradient(const KernelCall& call, const PoolAttrs& attrs, const Shape& images,
                     const Tensor& output_gradient, F spread) {
  const Tensor gradient = attrs.images(call, output_gradient);
  const Window window = attrs.place_on(images);
  expect_gradient_shape(gradient, window.output_shape(images[3]));
  Tensor result = allocate_zeros(call, dtype_of<T>, images);
  if (result.size() > 0 && gradient.size() > 0) {
    const T* dy = gradient.values<T>().data();
    T* dx = result.mutable_values<T>().data();
    window.for_each_output_by_image(
        call, [&](std::int64_t output) { spread(window, output, dy + output * images[3], dx); });
  }
  return from_channels_last(call, attrs.layout(), std::move(result));
}

/// Calls visit(channel, index in x) for the first of the greatest elements under a window.
template <class T, class F>
void for_each_maximum(const Window& window, std::int64_t output, const T* x, std::int64_t channels,
                      F visit) {
  constexpr std::int64_t block = 64;
  for (std::int64_t first = 0; first < channels; first += block) {
    const std::int64_t count = std::min(block, channels - first);
    std::array<std::int64_t, block> best;
    best.fill(-1);
    window.for_each_tap(output, [&](std::int64_t /*tap*/, std::int64_t pixel) {
      for (std::int64_t i = 0, at = pixel * channels + first; i < count; ++i, ++at) {
        best[i] = best[i] < 0 || x[at] > x[best[i]] ? at : best[i];
      }
    });
    for (std::int64_t i = 0; i < count; ++i) visit(first + i, best[i]);
  }
}

/// A window's maximum gets all of its gradient.
template <class T>
Tensor max_pool_gradient(const KernelCall& call, const PoolAttrs& attrs) {
  expect_alike(call.input(1), call.input(2));
  const Tensor input = attrs.images(call, call.input(0));
  const T* x = input.values<T>().data();
  const auto spread = [&](const Window& window, std::int64_t output, const T* dy, T* dx) {
    for_each_maximum(window, output, x, input.shape()[3],
                     [=](std::int64_t channel, std::int64_t at) { dx[at] += dy[channel]; });
  };
  return pool_gradient<T>(call, attrs, input.shape(), call.input(2), spread);
}

/// Picks from input 2 what lies at the maxima of input 0.
template <class T>
Tensor pick_at_maxima(const KernelCall& call, const PoolAttrs& attrs) {
  expect_alike(call.input(0), call.input(2));
  const Tensor input = attrs.images(call, call.input(0));
  const Tensor source = attrs.images(call, call.input(2));
  const Window window = attrs.place_on(input.shape());
  const std::int64_t channels = input.shape()[3];
  Tensor result = call.allocate(dtype_of<T>, window.output_shape(channels));
  if (result.size() > 0) {
    const T* from = source.values<T>().data();
    T* picked = result.mutable_values<T>().data();
    window.for_each_output_by_image(call, [&](std::int64_t output) {
      for_each_maximum(window, output, input.values<T>().data(), channels,
                       [=](std::int64_t channel, std::int64_t at) {
                         picked[output * channels + channel] = from[at];
                       });
    });
  }
  return from_channels_last(call, attrs.layout(), std::move(result));
}

template <class T>
Tensor average_pool_gradient(const KernelCall& call, const PoolAttrs& attrs) {
  const Shape images = attrs.image_sizes(read_four_sizes(call.input(0)));
  const std::int64_t channels = images[3];
  const auto spread = [&](const Window& window, std::int64_t output, const T* dy, T* dx) {
    std::int64_t count = 0;
    window.for_each_tap(output, [&](auto... /*unused*/) { ++count; });
    window.for_each_tap(output, [&](std::int64_t /*tap*/, std::int64_t pixel) {
      T* share = dx + pixel * channels;
      simd_for(channels, [=](std::int64_t i) { share[i] += dy[i] / static_cast<T>(count); });
    });
  };
  return pool_gradient<T>(call, attrs, images, call.input(1), spread);
}

}  // namespace

void add_pooling_ops(OpRegistry& ops) {
  Attrs defaults = {{"data_format", "NHWC"}};
  const auto add = [&](const char* name, std::vector<std::string> inputs, ShapeRule shape,
                       KernelMaker kernel) {
    ops.add({.name = name,
             .inputs = std::move(inputs),
             .outputs = {"output: T"},
             .defaults = defaults,
             .shape = std::move(shape),
             .kernel = std::move(kernel)});
  };
  add("AvgPool", {"value: T"}, pool_shape,
      for_floats_with<PoolAttrs>([]<class T>() { return &average_pool<T>; }));
  add("AvgPoolGrad", {"orig_input_shape: int32", "grad: T"}, image_shape_given_by(0),
      for_floats_with<PoolAttrs>([]<class T>() { return &average_pool_gradient<T>; }));
  add("MaxPoolGradGrad", {"orig_input: T", "orig_output: T", "grad: T"}, pool_shape,
      for_floats_with<PoolAttrs>([]<class T>() { return &pick_at_maxima<T>; }));

  defaults.set("explicit_paddings", std::vector<std::int64_t>{});
  defaults.set("T", DType::float32);
  add("MaxPool", {"input: T"}, pool_shape, max_pool_kernel);
  add("MaxPoolGrad", {"orig_input: T", "orig_output: T", "grad: T"}, same_shape_as<0>,
      for_floats_with<PoolAttrs>([]<class T>() { return &max_pool_gradient<T>; }));
}

}  // namespace sluice

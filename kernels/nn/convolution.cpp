/// A convolution is a matrix product (im2col): the "patch" of input under the window at each
/// position is one row of the left operand. Patches are gathered a block at a time, so that they
/// stay in the cache. Depthwise convolutions, whose products would have one column, work along the
/// channels instead.

#include "kernels/nn/convolution.h"

#include <algorithm>

#include "kernels/simd/gemm.h"

namespace sluice {
namespace {

bool is_depthwise(const Convolution& convolution) {
  return convolution.groups > 1 && convolution.group_inputs == 1;
}

/// Calls visit(input channel, output channel) for each pair that a depthwise filter connects. No
/// call may read what another writes, unless they share the input channel.
template <class F>
void for_each_channel_pair(const Convolution& convolution, F visit) {
  const std::int64_t multiplier = convolution.group_outputs;
  if (multiplier == 1) return simd_for(convolution.groups, [=](std::int64_t i) { visit(i, i); });
  for (std::int64_t i = 0; i < convolution.groups; ++i) {
    for (std::int64_t j = 0; j < multiplier; ++j) visit(i, i * multiplier + j);
  }
}

/// The patches of one group of channels, for a block of neighbouring output pixels.
template <class T>
class Patches {
 public:
  static std::int64_t length(const Convolution& convolution) {
    return convolution.window.taps() * convolution.group_inputs;
  }
  /// The number of patches in a full block. Blocks are evened out, since threads share them.
  static std::int64_t block_size(const Convolution& convolution) {
    constexpr std::int64_t block_elements = 1 << 16;
    const auto most =
        std::clamp<std::int64_t>(block_elements / length(convolution) / 8 * 8, 64, 512);
    const std::int64_t outputs = std::max<std::int64_t>(convolution.window.outputs(), 1);
    return divide_up(outputs, 4 * divide_up(outputs, most)) * 4;
  }

  Patches(const KernelCall& call, const Convolution& convolution)
      : convolution_(convolution),
        block_(call.allocate(dtype_of<T>,
                             {std::min(block_size(convolution), convolution.window.outputs()),
                              length(convolution)})) {}

  /// Calls visit() for each group of each block of the output pixels in [first, last).
  template <class F>
  void for_each_block(std::int64_t first, std::int64_t last, F visit) {
    for (first_ = first; first_ < last; first_ += count_) {
      count_ = std::min(block_size(convolution_), last - first_);
      for (group_ = 0; group_ < convolution_.groups; ++group_) visit();
    }
  }

  std::int64_t count() const { return count_; }
  T* data() { return static_cast<T*>(block_.mutable_data()); }
  /// Where the block's part of the output, and its group's part of the filter, begin.
  std::int64_t output_offset() const {
    return first_ * convolution_.output_channels() + filter_offset();
  }
  std::int64_t filter_offset() const { return group_ * convolution_.group_outputs; }

  MatrixView<T> gather(const T* input) {
    const std::int64_t channels = convolution_.group_inputs;
    if (is_pointwise()) {
      return {input + first_ * convolution_.input_channels() + group_ * channels,
              convolution_.input_channels()};
    }
    std::fill_n(data(), count_ * length(convolution_), T{0});
    for_each_run([=](T* patch, std::int64_t at, std::int64_t count) {
      std::copy_n(input + at, count, patch);
    });
    return {data(), length(convolution_)};
  }

  void add_to(T* input) {
    for_each_run([=](const T* patch, std::int64_t at, std::int64_t count) {
      simd_for(count, [=](std::int64_t i) { input[at + i] += patch[i]; });
    });
  }

 private:
  /// Tells whether each patch is just the input pixel of the same number.
  bool is_pointwise() const {
    const auto is_identity = [](const WindowAxis& axis) {
      return axis.taps == 1 && axis.stride == 1 && axis.output == axis.input;
    };
    return is_identity(convolution_.window.rows) && is_identity(convolution_.window.columns);
  }

  /// Calls visit(place in the patches, offset in the input, count) for each run of elements that is
  /// contiguous in both.
  template <class F>
  void for_each_run(F visit) {
    const Window& window = convolution_.window;
    const std::int64_t channels = convolution_.group_inputs;
    const std::int64_t pixel_size = convolution_.input_channels();
    const bool taps_adjoin = convolution_.groups == 1 && window.columns.dilation == 1;
    T* patch = data();
    for (std::int64_t i = 0; i < count_; ++i, patch += length(convolution_)) {
      window.for_each_line(
          first_ + i, [&](std::int64_t tap, std::int64_t pixel, std::int64_t taps) {
            if (taps_adjoin)
              return visit(patch + tap * channels, pixel * channels, taps * channels);
            for (; taps > 0; --taps, ++tap, pixel += window.columns.dilation) {
              visit(patch + tap * channels, pixel * pixel_size + group_ * channels, channels);
            }
          });
    }
  }

  const Convolution& convolution_;
  Tensor block_;
  std::int64_t first_ = 0;
  std::int64_t count_ = 0;
  std::int64_t group_ = 0;
};

/// The work for one output pixel, in the units of piece_cost.
std::int64_t pixel_cost(const Convolution& convolution) {
  const std::int64_t weights =
      convolution.window.taps() * convolution.group_inputs * convolution.output_channels();
  return std::min(piece_cost,
                  weights / (is_depthwise(convolution) ? 1 : 16) + 16 * convolution.window.taps());
}

}  // namespace

template <class T>
void Convolver<T>::output(const KernelCall& call, const Convolution& convolution, const T* input,
                          const T* filter, T* result) {
  const Window& window = convolution.window;
  const std::int64_t channels = convolution.output_channels();
  if (is_depthwise(convolution)) {
    return for_each_index(
        call, window.outputs(), pixel_cost(convolution), [&](std::int64_t output) {
          T* y = result + output * channels;
          std::fill_n(y, channels, T{0});
          window.for_each_tap(output, [&](std::int64_t tap, std::int64_t pixel) {
            const T* x = input + pixel * convolution.groups;
            const T* w = filter + tap * channels;
            for_each_channel_pair(convolution, [=](auto i, auto j) { y[j] += x[i] * w[j]; });
          });
        });
  }
  const std::int64_t block = Patches<T>::block_size(convolution);
  const auto convolve_blocks = [&](std::int64_t first, std::int64_t last) {
    Patches<T> patches(call, convolution);
    patches.for_each_block(first * block, std::min(last * block, window.outputs()), [&] {
      Gemm<T>{.rows = patches.count(),
              .depth = Patches<T>::length(convolution),
              .columns = convolution.group_outputs,
              .a = patches.gather(input),
              .b = {filter + patches.filter_offset(), channels},
              .out = result + patches.output_offset(),
              .out_stride = channels}
          .compute(call);
    });
  };
  for_each_range(call, divide_up(window.outputs(), block), block * pixel_cost(convolution),
                 convolve_blocks);
}

template <class T>
void Convolver<T>::input_gradient(const KernelCall& call, const Convolution& convolution,
                                  const T* filter, const T* gradient, T* result) {
  const Window& window = convolution.window;
  const std::int64_t channels = convolution.output_channels();
  if (is_depthwise(convolution)) {
    return window.for_each_output_by_image(call, [&](std::int64_t output) {
      const T* dy = gradient + output * channels;
      window.for_each_tap(output, [&](std::int64_t tap, std::int64_t pixel) {
        T* dx = result + pixel * convolution.groups;
        const T* w = filter + tap * channels;
        for_each_channel_pair(convolution, [=](auto i, auto j) { dx[i] += dy[j] * w[j]; });
      });
    });
  }
  const std::int64_t pixels = window.outputs_per_image();
  const auto spread_images = [&](std::int64_t first, std::int64_t last) {
    Patches<T> patches(call, convolution);
    patches.for_each_block(first * pixels, last * pixels, [&] {
      Gemm<T>{.rows = patches.count(),
              .depth = convolution.group_outputs,
              .columns = Patches<T>::length(convolution),
              .a = {gradient + patches.output_offset(), channels},
              .b = MatrixView<T>{filter + patches.filter_offset(), channels}.transposed(),
              .out = patches.data(),
              .out_stride = Patches<T>::length(convolution)}
          .compute(call);
      patches.add_to(result);
    });
  };
  for_each_range(call, window.batch, pixels * pixel_cost(convolution), spread_images);
}

template <class T>
void Convolver<T>::filter_gradient(const KernelCall& call, const Convolution& convolution,
                                   const T* input, const T* gradient, T* result) {
  const Window& window = convolution.window;
  const std::int64_t channels = convolution.output_channels();
  if (is_depthwise(convolution)) {
    for (std::int64_t output = 0; output < window.outputs(); ++output) {
      const T* dy = gradient + output * channels;
      window.for_each_tap(output, [&](std::int64_t tap, std::int64_t pixel) {
        const T* x = input + pixel * convolution.groups;
        T* dw = result + tap * channels;
        for_each_channel_pair(convolution, [=](auto i, auto j) { dw[j] += x[i] * dy[j]; });
      });
    }
    return;
  }
  Patches<T> patches(call, convolution);
  patches.for_each_block(0, window.outputs(), [&] {
    Gemm<T>{.rows = Patches<T>::length(convolution),
            .depth = patches.count(),
            .columns = convolution.group_outputs,
            .a = patches.gather(input).transposed(),
            .b = {gradient + patches.output_offset(), channels},
            .out = result + patches.filter_offset(),
            .out_stride = channels,
            .mode = GemmMode::accumulate}
        .compute(call);
  });
}

template struct Convolver<float>;
template struct Convolver<double>;

}  // namespace sluice

#include "kernels/nn/convolution_methods.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/nn/patches.h"
#include "kernels/simd/depthwise.h"
#include "kernels/support/copying.h"

namespace sluice {
namespace {

bool is_pointwise(const Convolution& convolution) {
  const auto is_plain = [](const WindowAxis& axis) {
    return axis.taps == 1 && axis.stride == 1 && axis.output == axis.input;
  };
  return is_plain(convolution.window.rows) && is_plain(convolution.window.columns);
}

bool can_slide(const Window& window, std::int64_t channels) {
  return window.columns.dilation == 1 && DepthwiseLine::suits(window.rows.taps, window.columns.taps,
                                                              window.columns.stride, channels);
}

/// Lists the pixels under a window as it gives `count` outputs of one line, from `output` on.
/// Padding is read from `zeros`.
void list_pixels(const Window& window, std::int64_t channels, const float* input,
                 const float* zeros, std::int64_t output, std::int64_t count,
                 const float** pixels) {
  const WindowAxis& rows = window.rows;
  const WindowAxis& columns = window.columns;
  const std::int64_t line = output / columns.output;
  const std::int64_t top = line % rows.output * rows.stride - rows.padding_before;
  const std::int64_t left = output % columns.output * columns.stride - columns.padding_before;
  const std::int64_t extent = (count - 1) * columns.stride + columns.taps;
  for (std::int64_t i = 0; i < rows.taps; ++i, pixels += DepthwiseLine::most_extent) {
    const std::int64_t row = top + i * rows.dilation;
    const std::int64_t width = row >= 0 && row < rows.input ? columns.input : 0;
    const std::int64_t start = (line / rows.output * rows.input + row) * columns.input;
    for (std::int64_t j = 0, column = left; j < extent; ++j, ++column)
      pixels[j] = column >= 0 && column < width ? input + (start + column) * channels : zeros;
  }
}

void slide_depthwise(const KernelCall& call, const Window& window, std::int64_t channels,
                     ConvolutionMethod<float>::Operands operands, float* out, std::int64_t first,
                     std::int64_t last) {
  const Tensor zeros = allocate_zeros(call, DType::float32, {channels});
  const WindowAxis& columns = window.columns;
  std::array<const float*, DepthwiseLine::most_row_taps * DepthwiseLine::most_extent> pixels;
  for (std::int64_t next = first, count = 0; next < last; next += count) {
    count = std::min(
        {last - next, columns.output - next % columns.output, DepthwiseLine::most_outputs});
    list_pixels(window, channels, operands.input, zeros.values<float>().data(), next, count,
                pixels.data());
    float* const line = out + (next - first) * channels;
    DepthwiseLine{count,          channels,      window.rows.taps, columns.taps,
                  columns.stride, pixels.data(), operands.weights, line}
        .compute();
  }
}

}  // namespace

template <class T>
void ConvolutionMethod<T>::compute(const KernelCall& call, Operands operands, T* out) const {
  const Rows all = rows();
  const std::int64_t pixels = convolution_.window.outputs() / all.count;
  const auto compute_range = [&](std::int64_t first, std::int64_t last) {
    Operands own = operands;
    if (all.are_pointwise) own.input += first * convolution_.input_channels();
    compute_rows(call, own, out + first * pixels * convolution_.output_channels(), first, last);
  };
  for_each_range(call, all.count, pixels * convolution_.pixel_cost(), all.grain, compute_range);
}

template <class T>
Tensor ConvolutionMethod<T>::operator()(const KernelCall& call, const Tensor& input,
                                        Filter filter) const {
  const Tensor prepared = prepare(call, filter);
  Tensor result = call.allocate(dtype_of<T>, convolution_.output_shape());
  compute(
      call,
      {input.values<T>().data(), filter.weights.values<T>().data(), prepared.values<T>().data()},
      result.mutable_values<T>().data());
  return result;
}

template <class T>
Tensor DirectMethod<T>::pack(const KernelCall& call, const T* weights) const {
  return filter_.pack(call, {weights, convolution().output_channels()}, convolution().groups,
                      convolution().group_outputs);
}

template <class T>
Tensor DirectMethod<T>::prepare(const KernelCall& call, Filter filter) const {
  return filter.prepared(call, {FilterForm::packed, convolution().groups},
                         [&] { return pack(call, filter.weights.values<T>().data()); });
}

template <class T>
auto DirectMethod<T>::rows() const -> Rows {
  const std::int64_t weights = filter_.shape(convolution().groups).element_count();
  return {convolution().window.outputs(), row_grain(weights, /*is_packed=*/true),
          is_pointwise(convolution())};
}

template <class T>
void DirectMethod<T>::compute_rows(const KernelCall& call, Operands operands, T* out,
                                   std::int64_t first, std::int64_t last) const {
  const Convolution& sizes = convolution();
  const std::int64_t inputs = sizes.input_channels();
  const std::int64_t outputs = sizes.output_channels();
  // If there are too few pixels to cut into ranges, each product is shared by its columns.
  const bool is_whole = last - first == sizes.window.outputs();
  const auto multiply = [&](auto patches, std::int64_t start, std::int64_t count) {
    for (std::int64_t group = 0; group < sizes.groups; ++group) {
      const auto product = filter_.product(
          count, patches.shifted(group * sizes.group_inputs), operands.prepared, group,
          out + (start - first) * outputs + group * sizes.group_outputs, outputs);
      is_whole ? product.compute(call) : product.compute();
    }
  };
  if (is_pointwise(sizes)) {
    return for_each_block(first, last, most_patches, [&](std::int64_t start, std::int64_t count) {
      multiply(MatrixView<T>{operands.input + (start - first) * inputs, inputs}, start, count);
    });
  }
  Patches<T> patches(call, sizes.window, operands.input, inputs, sizes.group_inputs);
  for_each_block(first, last, most_patches, [&](std::int64_t start, std::int64_t count) {
    multiply(patches.gather(start, count), start, count);
  });
}

template <class T>
void DirectMethod<T>::mend(const KernelCall& call, Operands operands, T* out, std::int64_t first,
                           std::int64_t last) const {
  const Tensor packed = pack(call, operands.weights);
  operands.prepared = packed.values<T>().data();
  Tensor direct = call.allocate(dtype_of<T>, {last - first, convolution().output_channels()});
  const std::span<T> safe = direct.mutable_values<T>();
  compute_rows(call, operands, safe.data(), first, last);
  std::ranges::transform(std::span(out, safe.size()), safe, out,
                         [](T found, T other) { return std::isfinite(found) ? found : other; });
}

template <class T>
void DepthwiseMethod<T>::compute_rows(const KernelCall& call, Operands operands, T* out,
                                      std::int64_t first, std::int64_t last) const {
  const Window& window = convolution().window;
  const std::int64_t channels = convolution().output_channels();
  if constexpr (std::same_as<T, float>) {
    if (can_slide(window, channels))
      return slide_depthwise(call, window, channels, operands, out, first, last);
  }
  Patches<T> patches(call, window, operands.input, channels, 1);
  for_each_block(first, last, most_patches, [&](std::int64_t start, std::int64_t count) {
    DepthwiseProduct<T>{count,
                        window.taps(),
                        channels,
                        patches.gather(start, count),
                        operands.weights,
                        out + (start - first) * channels}
        .compute();
  });
}

template class ConvolutionMethod<float>;
template class ConvolutionMethod<double>;
template class DirectMethod<float>;
template class DirectMethod<double>;
template class DepthwiseMethod<float>;
template class DepthwiseMethod<double>;

}  // namespace sluice

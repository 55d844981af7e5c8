#pragma once

/// The geometry that convolutions and pools share: a window that slides over a batch of images.

#include <algorithm>
#include <array>
#include <cstdint>

#include "core/ops/ranges.h"
#include "kernels/nn/channel_layout.h"
#include "kernels/simd/simd_for.h"

namespace sluice {

/// How a window slides along one axis. Its positions are the output, and its elements are "taps".
struct WindowAxis {
  std::int64_t input = 0;
  std::int64_t taps = 0;
  std::int64_t output = 0;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  std::int64_t padding_before = 0;
  std::int64_t padding_after = 0;

  /// How many pixels the window covers, and how many it covers in all its positions.
  std::int64_t reach() const { return (taps - 1) * dilation + 1; }
  std::int64_t extent() const { return (output - 1) * stride + reach(); }
  bool reads_padding() const { return padding_before > 0 || extent() > input; }

  /// The taps in [first, last) fall on the input rather than the padding; tap 0 falls on `origin`.
  struct Span {
    std::int64_t origin, first, last;

    std::int64_t count() const { return last - first; }
  };
  Span span_at(std::int64_t position) const {
    const std::int64_t origin = position * stride - padding_before;
    if (origin >= 0 && origin + reach() <= input) return {origin, 0, taps};
    const auto taps_before = [&](std::int64_t end) {
      return end <= origin ? 0 : std::min(taps, divide_up(end - origin, dilation));
    };
    return {origin, taps_before(0), taps_before(input)};
  }
};

/// A window on images with their channels last. Pixels are numbered in row order through the whole
/// batch, and taps in row order through the window.
struct Window {
  std::int64_t batch = 0;
  WindowAxis rows;
  WindowAxis columns;

  std::int64_t taps() const { return rows.taps * columns.taps; }
  std::int64_t outputs_per_image() const { return rows.output * columns.output; }
  std::int64_t outputs() const { return batch * outputs_per_image(); }
  Shape output_shape(std::int64_t channels) const {
    return {batch, rows.output, columns.output, channels};
  }

  /// Calls visit(first tap, its input pixel, count) for the taps that fall on the input in each row
  /// of the window, for one output pixel.
  template <class F>
  void for_each_line(std::int64_t output, F visit) const {
    const std::int64_t line = output / columns.output;
    const WindowAxis::Span down = rows.span_at(line % rows.output);
    const WindowAxis::Span across = columns.span_at(output % columns.output);
    if (across.first == across.last) return;
    const std::int64_t top = line / rows.output * rows.input + down.origin;
    const std::int64_t left = across.origin + across.first * columns.dilation;
    for (std::int64_t i = down.first; i < down.last; ++i) {
      visit(i * columns.taps + across.first, (top + i * rows.dilation) * columns.input + left,
            across.last - across.first);
    }
  }

  /// Calls visit(tap, input pixel) for each of those taps.
  template <class F>
  void for_each_tap(std::int64_t output, F visit) const {
    for_each_line(output, [&](std::int64_t tap, std::int64_t pixel, std::int64_t count) {
      for (std::int64_t j = 0; j < count; ++j) visit(tap + j, pixel + j * columns.dilation);
    });
  }

  /// Calls visit(output pixel) for each one, vectorised, and on several threads if that pays. Each
  /// image stays on one thread, which may therefore write to its input pixels.
  template <class F>
  void for_each_output_by_image(const KernelCall& call, F visit) const {
    const std::int64_t count = outputs_per_image();
    for_each_range(call, batch, std::min(count, piece_cost) * 256,
                   [&](std::int64_t first, std::int64_t last) {
                     run_vectorized([&] {
                       for (std::int64_t i = first * count; i < last * count; ++i) visit(i);
                     });
                   });
  }
};

/// A node's attrs strides, dilations, padding, explicit_paddings and data_format.
class WindowAttrs {
 public:
  /// Throws Error if they are not supported.
  explicit WindowAttrs(const Attrs& attrs);

  Layout layout() const { return layout_; }
  /// The sizes along the rows and columns in an attr that has one for each of four axes. Throws
  /// Error unless they are positive, and those for the batch and the channels are 1.
  std::array<std::int64_t, 2> spatial_sizes(const Attrs& attrs, const char* attr) const;

  /// Places a window with that many taps on images of that shape, which has its channels last.
  /// Throws Error if it does not fit. Unknown sizes give unknown outputs.
  Window place(const Shape& images, std::int64_t row_taps, std::int64_t column_taps) const;

  /// Images in the node's layout, or their shape, with the channels last. Throws Error unless they
  /// have four axes.
  Shape image_sizes(const PartialShape& shape) const;
  Tensor images(const KernelCall& call, const Tensor& tensor) const;

 private:
  void read_explicit_padding(const Attrs& attrs);
  WindowAxis place_along(int axis, std::int64_t input, std::int64_t taps) const;

  Layout layout_;
  bool pads_to_same_size_ = false;
  std::array<WindowAxis, 2> axes_;
};

/// The shape that an input of a gradient op states, which must have four sizes.
Shape read_four_sizes(const Tensor& sizes);
/// The shape rule of an op whose output has the shape that one of its inputs states.
ShapeRule image_shape_given_by(int input);
/// Throws Error unless a gradient has the shape of the output that it belongs to.
void expect_gradient_shape(const Tensor& gradient, const Shape& output);

}  // namespace sluice

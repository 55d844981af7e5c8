#include "kernels/nn/window.h"

#include <limits>
#include <string>
#include <vector>

#include "kernels/support/arguments.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

/// Sizes up to this leave room for every product and sum of the geometry.
constexpr std::int64_t max_window_size = std::numeric_limits<std::int32_t>::max();

}  // namespace

WindowAttrs::WindowAttrs(const Attrs& attrs) : layout_(layout_of(attrs)) {
  const bool is_dilated = attrs.find("dilations") != nullptr;
  for (const int axis : {0, 1}) {
    axes_[axis].stride = spatial_sizes(attrs, "strides")[axis];
    if (is_dilated) axes_[axis].dilation = spatial_sizes(attrs, "dilations")[axis];
  }
  const auto& padding = attrs.get<std::string>("padding");
  pads_to_same_size_ = padding == "SAME";
  if (padding == "EXPLICIT") {
    read_explicit_padding(attrs);
  } else if (padding != "SAME" && padding != "VALID") {
    throw error("the padding '{}' is not supported", padding)
        .with_fix("use SAME, VALID or EXPLICIT");
  } else if (attrs.find("explicit_paddings") != nullptr &&
             !attrs.get<std::vector<std::int64_t>>("explicit_paddings").empty()) {
    throw error("it has explicit_paddings, but its padding is {}", padding);
  }
}

void WindowAttrs::read_explicit_padding(const Attrs& attrs) {
  const auto& pairs = attrs.get<std::vector<std::int64_t>>("explicit_paddings");
  const auto is_valid = [](std::int64_t size) { return size >= 0 && size <= max_window_size; };
  const std::size_t channels = 2 * static_cast<std::size_t>(channel_axis(layout_, 4));
  if (pairs.size() != 8 || !std::ranges::all_of(pairs, is_valid) ||
      pairs[0] + pairs[1] + pairs[channels] + pairs[channels + 1] != 0) {
    throw error("the explicit_paddings [{}] are not supported", joined(pairs))
        .with_fix("give four pairs of sizes, with zeros for the batch and the channels");
  }
  std::size_t next = layout_ == Layout::channels_last ? 2 : 4;
  for (WindowAxis& axis : axes_) {
    axis.padding_before = pairs[next++];
    axis.padding_after = pairs[next++];
  }
}

std::array<std::int64_t, 2> WindowAttrs::spatial_sizes(const Attrs& attrs, const char* attr) const {
  const auto& sizes = attrs.get<std::vector<std::int64_t>>(attr);
  const auto is_valid = [](std::int64_t size) { return size > 0 && size <= max_window_size; };
  if (sizes.size() != 4 || !std::ranges::all_of(sizes, is_valid) || sizes[0] != 1 ||
      sizes[channel_axis(layout_, 4)] != 1) {
    throw error("the {} [{}] are not supported", attr, joined(sizes))
        .with_fix("give four positive sizes, with 1 for the batch and the channels");
  }
  const Shape ordered = to_channels_last(layout_, Shape(sizes));
  return {ordered[1], ordered[2]};
}

WindowAxis WindowAttrs::place_along(int axis, std::int64_t input, std::int64_t taps) const {
  WindowAxis placed = axes_[axis];
  placed.input = input;
  placed.taps = taps;
  placed.output = unknown_size;
  if (taps == 0 || std::max(input, taps) > max_window_size) {
    throw error("a window of size {} cannot slide along an axis of size {}", taps, input);
  }
  if (input < 0 || (taps < 0 && !pads_to_same_size_)) return placed;
  const std::int64_t reach = placed.reach();
  if (pads_to_same_size_) {
    placed.output = divide_up(input, placed.stride);
    const std::int64_t padding = (placed.output - 1) * placed.stride + reach - input;
    placed.padding_before = std::max<std::int64_t>(padding, 0) / 2;
    return placed;
  }
  const std::int64_t padded = placed.padding_before + input + placed.padding_after;
  placed.output = (padded - reach + placed.stride) / placed.stride;
  if (placed.output < 0) {
    throw error("a window that spans {} does not fit an axis of size {}", reach, padded)
        .with_fix("use larger images, or SAME padding");
  }
  return placed;
}

Window WindowAttrs::place(const Shape& images, std::int64_t row_taps,
                          std::int64_t column_taps) const {
  return {images[0], place_along(0, images[1], row_taps), place_along(1, images[2], column_taps)};
}

Shape WindowAttrs::image_sizes(const PartialShape& shape) const {
  if (!shape.has_rank()) return PartialShape::of_rank(4).sizes();
  if (shape.rank() != 4) throw error("images must have 4 axes, but have the shape {}", shape);
  return to_channels_last(layout_, shape.sizes());
}

Tensor WindowAttrs::images(const KernelCall& call, const Tensor& tensor) const {
  image_sizes(tensor.shape());
  return to_channels_last(call, layout_, tensor);
}

Shape read_four_sizes(const Tensor& sizes) {
  Shape shape = read_sizes(sizes, "the sizes");
  if (shape.rank() != 4) throw error("there must be 4 sizes, but they are {}", shape);
  return shape;
}

ShapeRule image_shape_given_by(int input) {
  return [input](const Node& node) {
    const PartialShape stated = value_as_shape(node.input(input));
    return stated.rank() == 4 ? stated : PartialShape::of_rank(4);
  };
}

void expect_gradient_shape(const Tensor& gradient, const Shape& output) {
  if (gradient.shape() == output) return;
  throw error("with the channels last, the gradient is {}, but the output has the shape {}",
              describe(gradient), output);
}

}  // namespace sluice

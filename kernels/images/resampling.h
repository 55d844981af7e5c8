#pragma once

/// Where the pixels of a resized or cropped image come from.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string_view>

#include <sluice/error.h>
#include <sluice/registry.h>

namespace sluice {

/// A position along an axis, between two pixels.
struct PixelSample {
  PixelSample(float position, std::int64_t size)
      : low(pixel_at(std::floor(position), size)),
        high(pixel_at(std::ceil(position), size)),
        fraction(position - std::floor(position)) {}

  static std::int64_t pixel_at(float position, std::int64_t size) {
    return std::clamp<std::int64_t>(static_cast<std::int64_t>(position), 0, size - 1);
  }

  std::int64_t low, high;
  float fraction;
};

/// How the pixels of a resized image lie over those of the original.
struct ResizeGrid {
  explicit ResizeGrid(const Node& node)
      : ResizeGrid(node.attr<bool>("align_corners"), node.attr<bool>("half_pixel_centers")) {}
  ResizeGrid(bool aligns, bool is_centred)
      : aligns_corners(aligns), centre(is_centred ? 0.5F : 0.0F) {
    if (aligns_corners && centre != 0) {
      throw Error("the attrs 'align_corners' and 'half_pixel_centers' cannot both be true");
    }
  }

  /// Where pixel `index` of `to` lies along an axis of size `from`.
  float position(std::int64_t index, std::int64_t from, std::int64_t to) const {
    const std::int64_t trimmed = aligns_corners && to > 1 ? 1 : 0;
    const float scale = static_cast<float>(from - trimmed) / static_cast<float>(to - trimmed);
    return (static_cast<float>(index) + centre) * scale;
  }
  PixelSample sample(std::int64_t index, std::int64_t from, std::int64_t to) const {
    return {position(index, from, to) - centre, from};
  }
  std::int64_t nearest(std::int64_t index, std::int64_t from, std::int64_t to) const {
    const float exact = position(index, from, to);
    return PixelSample::pixel_at(aligns_corners ? std::round(exact) : exact, from);
  }

  bool aligns_corners;
  float centre;
};

/// The shape of `count` images resampled to a [height, width].
Shape resampled_shape(const Tensor& images, std::int64_t count, const Tensor& size);
/// The shape of the images in input 0, resized as input 1 says.
Shape resized_shape(const KernelCall& call);
/// The shape rule of an op whose inputs are images and the height and width to give them.
PartialShape resize_shape(const Node& node);

/// Sample `index` of `count` from `first` to `last`, which are fractions of an axis of that size.
/// There is none outside the image.
inline std::optional<PixelSample> crop_sample(float first, float last, std::int64_t index,
                                              std::int64_t count, std::int64_t size,
                                              bool is_nearest) {
  const auto extent = static_cast<float>(size - 1);
  float position = 0.5F * (first + last) * extent;
  if (count > 1) {
    const float step = (last - first) * extent / static_cast<float>(count - 1);
    position = first * extent + static_cast<float>(index) * step;
  }
  const bool is_inside = position >= 0 && position <= extent;
  if (!is_inside) return std::nullopt;
  return PixelSample(is_nearest ? std::round(position) : position, size);
}

/// Tells, from the attr 'method', whether a crop takes the nearest pixel or interpolates.
bool crops_to_nearest(const Node& node);

/// Throws Error unless there is a row (y1, x1, y2, x2) for each element of `per_box`.
void expect_boxes(const Tensor& boxes, const Tensor& per_box, std::string_view what);
/// Likewise, and unless each box is finite and lies on one of a batch of images of that shape.
void expect_crops(const Tensor& boxes, const Tensor& sources, const Shape& images);

}  // namespace sluice

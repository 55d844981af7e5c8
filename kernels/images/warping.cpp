/// Projective transforms, by which Keras's layers rotate, zoom and shift an image.

#include <algorithm>
#include <cmath>

#include "kernels/images/resampling.h"
#include "kernels/math/cast.h"
#include "kernels/support/arguments.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

struct WarpAttrs {
  enum Fill : std::uint8_t { constant, nearest, reflect, wrap };

  explicit WarpAttrs(const Node& node)
      : is_bilinear(read_choice(node, "interpolation", {"NEAREST", "BILINEAR"}) == 1),
        fill(static_cast<Fill>(
            read_choice(node, "fill_mode", {"CONSTANT", "NEAREST", "REFLECT", "WRAP"}))) {}

  /// Brings a position into an axis of that size, unless the fill is constant.
  double inside(double position, double size) const {
    if (fill == constant) return position;
    const double last = size - 1;
    if (fill == reflect && (position < 0 || position > last)) {
      const double folded = std::fmod(std::abs(position), 2 * size);
      if (position < 0)
        position = position < -size && folded > size ? 2 * size - folded : folded - 1;
      else
        position = folded < size ? folded : 2 * size - folded - 1;
    } else if (fill == wrap && last > 0) {
      if (position < 0)
        position += size * (std::trunc(-position / last) + 1);
      else if (position > last)
        position -= size * std::trunc(position / last);
    }
    return std::clamp(position, 0.0, last);
  }

  bool is_bilinear;
  Fill fill;
};

/// One channel of an image, which has a value at any position.
struct WarpedPlane {
  double at(double y, double x) const {
    const bool is_inside = y >= 0 && y < height && x >= 0 && x < width;
    return is_inside ? pixels[static_cast<std::int64_t>(y * width + x) * channels] : outside;
  }

  double sample(double y, double x, bool is_bilinear) const {
    if (!is_bilinear) return at(std::round(y), std::round(x));
    const double top = std::floor(y);
    const double left = std::floor(x);
    const auto along = [&](double row) {
      return std::lerp(at(row, left), at(row, left + 1), x - left);
    };
    return std::lerp(along(top), along(top + 1), y - top);
  }

  const double* pixels;
  double height, width;
  std::int64_t channels;
  double outside;
};

/// With [a0, a1, a2, b0, b1, b2, c0, c1], the result at (x, y) is the image at
/// (a0 x + a1 y + a2, b0 x + b1 y + b2) / (c0 x + c1 y + 1). One transform may serve every image.
Tensor warp_images(KernelCall& call, const WarpAttrs& attrs) {
  expect_rank(call.input(0), 4, "the images");
  const Shape& from = call.input(0).shape();
  const Shape to = resampled_shape(call.input(0), from[0], call.input(2));
  expect_shape(call.input(1), {call.input(1).size() == 8 ? 1 : from[0], 8}, "the transforms");
  const Tensor images = cast_tensor(call, call.input(0), DType::float64);
  const auto transforms = call.input(1).values<float>();
  WarpedPlane plane = {nullptr, static_cast<double>(from[1]), static_cast<double>(from[2]), from[3],
                       call.input_count() > 3 ? read_real(call.input(3), "the fill value") : 0};
  Tensor result = call.allocate(DType::float64, to);
  const auto pixels = result.mutable_values<double>();
  for (std::int64_t pixel = 0; pixel * to[3] < std::ssize(pixels); ++pixel) {
    const std::int64_t image = pixel / to[2] / to[1];
    const auto t = transforms.subspan(image * 8 % transforms.size());
    const auto y = static_cast<float>(pixel / to[2] % to[1]);
    const auto x = static_cast<float>(pixel % to[2]);
    const float depth = t[6] * x + t[7] * y + 1;
    const double source_y = attrs.inside((t[3] * x + t[4] * y + t[5]) / depth, plane.height);
    const double source_x = attrs.inside((t[0] * x + t[1] * y + t[2]) / depth, plane.width);
    for (std::int64_t channel = 0; channel < to[3]; ++channel) {
      plane.pixels = images.values<double>().data() + image * count_in(from, 1) + channel;
      pixels[pixel * to[3] + channel] =
          depth == 0 ? plane.outside : plane.sample(source_y, source_x, attrs.is_bilinear);
    }
  }
  return cast_tensor(call, result, call.input(0).dtype());
}

}  // namespace

void add_warping_ops(OpRegistry& ops) {
  const OpDef warp = {.name = "ImageProjectiveTransformV2",
                      .inputs = {"images: dtype", "transforms: float32", "output_shape: int32"},
                      .outputs = {"transformed_images: dtype"},
                      .defaults = {{"fill_mode", "CONSTANT"}},
                      .shape = first_input_rank,
                      .kernel = with_settings<WarpAttrs, warp_images>()};
  ops.add(warp);
  ops.add(with_extra_input(warp, "ImageProjectiveTransformV3", "fill_value: float32"));
}

}  // namespace sluice

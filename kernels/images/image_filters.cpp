/// Resizing by filters that reach more than two pixels: bicubic, by area, and ScaleAndTranslate.
/// Each is a sparse matrix for the rows and another for the columns, transposed for the gradient.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/ops/ranges.h"
#include "kernels/images/resampling.h"
#include "kernels/math/cast.h"
#include "kernels/simd/simd_for.h"
#include "kernels/support/arguments.h"
#include "kernels/support/copying.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

/// The share of an original pixel in a resized one, along one axis.
struct FilterTap {
  std::int64_t original;
  float weight;
  std::int64_t resized = 0;
};

using FilterTaps = ScratchVector<FilterTap>;

/// Which axis is being resized, 0 or 1, and its two sizes.
struct ResizedAxis {
  int axis;
  std::int64_t from, to;
};

void normalise_taps(std::span<FilterTap> taps) {
  float total = 0;
  for (const FilterTap& tap : taps) total += tap.weight;
  const bool is_usable = std::abs(total) >= 1000 * std::numeric_limits<float>::min();
  for (FilterTap& tap : taps) tap.weight = is_usable ? tap.weight * (1 / total) : 0;
}

/// Keys's cubic, whose slope at 1 is `a`.
float cubic_weight(float x, float a) {
  if (x >= 2) return 0;
  return x <= 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : ((a * x - 5 * a) * x + 8 * a) * x - 4 * a;
}

// Each filter's add_taps() appends the taps of one resized pixel.

struct BicubicFilter {
  explicit BicubicFilter(const Node& node) : grid(node) {}

  /// Positions are rounded to 1/1024 of a pixel. Pixels past the edge repeat it, or with
  /// half_pixel_centers are left out.
  void add_taps(const KernelCall& /*call*/, ResizedAxis axis, std::int64_t index,
                FilterTaps& taps) const {
    const float position = grid.position(index, axis.from, axis.to) - grid.centre;
    const float fraction = std::nearbyint((position - std::floor(position)) * 1024) / 1024;
    const bool is_centred = grid.centre != 0;
    for (int offset = -1; offset <= 2; ++offset) {
      const std::int64_t pixel = static_cast<std::int64_t>(std::floor(position)) + offset;
      const std::int64_t inside = std::clamp<std::int64_t>(pixel, 0, axis.from - 1);
      const float weight = cubic_weight(std::abs(static_cast<float>(offset) - fraction),
                                        is_centred ? -0.5F : -0.75F);
      taps.push_back({inside, is_centred && inside != pixel ? 0 : weight});
    }
    if (is_centred) normalise_taps(std::span(taps).last(4));
  }

  ResizeGrid grid;
};

struct AreaFilter {
  explicit AreaFilter(const Node& node) : grid(node.attr<bool>("align_corners"), false) {}

  void add_taps(const KernelCall& /*call*/, ResizedAxis axis, std::int64_t index,
                FilterTaps& taps) const {
    const float start = grid.position(index, axis.from, axis.to);
    const float end = grid.position(index + 1, axis.from, axis.to);
    for (auto pixel = static_cast<std::int64_t>(start); static_cast<float>(pixel) < end; ++pixel) {
      const float covered =
          std::min(static_cast<float>(pixel + 1), end) - std::max(static_cast<float>(pixel), start);
      taps.push_back(
          {std::min(pixel, axis.from - 1), covered / grid.position(1, axis.from, axis.to)});
    }
    if (start == end) taps.push_back({0, 1});  // One pixel, whose corners are aligned.
  }

  ResizeGrid grid;
};

/// A named kernel, placed by the scales in input 2 and the translations in input 3.
struct ScalingFilter {
  enum Kind : std::uint8_t {
    lanczos1,
    lanczos3,
    lanczos5,
    gaussian,
    box,
    triangle,
    keys,
    mitchell
  };

  explicit ScalingFilter(const Node& node)
      : kind(static_cast<Kind>(read_choice(node, "kernel_type",
                                           {"lanczos1", "lanczos3", "lanczos5", "gaussian", "box",
                                            "triangle", "keyscubic", "mitchellcubic"}))),
        radius(std::array{1.0F, 3.0F, 5.0F, 1.5F, 1.0F, 1.0F, 2.0F, 2.0F}.at(kind)),
        antialiases(node.attr<bool>("antialias")) {}

  float weight_at(float x) const {
    constexpr float pi = std::numbers::pi_v<float>;
    if (x >= radius) return 0;
    switch (kind) {
      case gaussian:
        return std::exp(-2 * x * x);
      case box:
        return x == 0.5F ? 0.5F : static_cast<float>(x < 0.5F);
      case triangle:
        return 1 - x;
      case keys:
        return cubic_weight(x, -0.5F);
      case mitchell:
        return x >= 1 ? ((-7 * x + 36) * x - 60) * x / 18 + 16.0F / 9
                      : (7 * x - 12) * x * x / 6 + 8.0F / 9;
      default:
        return x <= 1e-3F
                   ? 1
                   : radius * std::sin(pi * x) * std::sin(pi * x / radius) / (pi * pi * x * x);
    }
  }

  void add_taps(const KernelCall& call, ResizedAxis axis, std::int64_t index,
                FilterTaps& taps) const {
    expect_shape(call.input(2), {2}, "the scale");
    expect_shape(call.input(3), {2}, "the translation");
    const float shrinking = 1 / call.input(2).values<float>()[axis.axis];
    if (!std::isfinite(shrinking) || shrinking <= 0)
      throw error("the scale must be positive, but is {}", to_string(call.input(2)));
    const float centre = (static_cast<float>(index) + 0.5F) * shrinking -
                         shrinking * call.input(3).values<float>()[axis.axis];
    const auto size = static_cast<float>(axis.from);
    const bool is_inside = centre >= 0 && centre <= size;
    if (!is_inside) return;
    const float width = antialiases ? std::max(shrinking, 1.0F) : 1;
    const auto first = static_cast<std::int64_t>(
        std::clamp(std::ceil(centre - radius * width - 0.5F), 0.0F, size - 1));
    const auto last = static_cast<std::int64_t>(
        std::clamp(std::floor(centre + radius * width - 0.5F), 0.0F, size - 1));
    const std::size_t start = taps.size();
    for (std::int64_t pixel = first; pixel <= std::min(last, axis.from - 1); ++pixel) {
      taps.push_back(
          {pixel, weight_at(std::abs((static_cast<float>(pixel) + 0.5F - centre) * (1 / width)))});
    }
    normalise_taps(std::span(taps).subspan(start));
  }

  Kind kind;
  float radius;
  bool antialiases;
};

/// Gives an axis of float32 images another size. Each tap goes from `original` to `resized`.
Tensor filtered_along(const KernelCall& call, const Tensor& images, int axis, std::int64_t size,
                      const FilterTaps& taps) {
  Shape shape = images.shape();
  const std::int64_t length = std::exchange(shape[axis], size);
  const std::int64_t inner = count_in(shape, axis + 1);
  Tensor result = allocate_zeros(call, DType::float32, shape);
  if (result.size() == 0) return result;
  const float* in = images.values<float>().data();
  float* out = result.mutable_values<float>().data();
  for_each_index(
      call, count_in(shape, 0, axis), std::ssize(taps) * (inner + 4), [&](std::int64_t outer) {
        for (const FilterTap& tap : taps) {
          simd_for(inner, [from = in + (outer * length + tap.original) * inner,
                           to = out + (outer * size + tap.resized) * inner,
                           weight = tap.weight](std::int64_t i) { to[i] += weight * from[i]; });
        }
      });
  return result;
}

/// Filters input 0 to a shape; or, `backward`, takes it for the gradient of images of that shape.
template <class Filter>
Tensor filtered_images(const KernelCall& call, const Filter& filter, const Shape& shape,
                       bool backward) {
  Tensor images = cast_tensor(call, call.input(0), DType::float32);
  if (images.size() == 0 || count_in(shape) == 0)
    return allocate_zeros(call, DType::float32, shape);
  call.context().memory()->check(count_in(shape));  // Before the taps of an absurd size are listed.
  for (const int axis : {0, 1}) {
    ResizedAxis sizes = {axis, images.shape()[axis + 1], shape[axis + 1]};
    if (backward) std::swap(sizes.from, sizes.to);
    FilterTaps taps(call);
    for (std::int64_t index = 0; index < sizes.to; ++index) {
      const std::size_t start = taps.size();
      filter.add_taps(call, sizes, index, taps);
      for (FilterTap& tap : std::span(taps).subspan(start))
        tap.resized = backward ? std::exchange(tap.original, index) : index;
    }
    images = filtered_along(call, images, axis + 1, shape[axis + 1], taps);
  }
  return images;
}

template <class Filter>
Tensor resize_by_filter(KernelCall& call, const Filter& filter) {
  return filtered_images(call, filter, resized_shape(call), /*backward=*/false);
}

template <class Filter>
Tensor filter_resize_gradient(KernelCall& call, const Filter& filter) {
  const Tensor& original = call.input(1);
  expect_rank(original, 4, "the original images");
  expect_shape(call.input(0),
               {original.shape()[0], unknown_size, unknown_size, original.shape()[3]},
               "the gradient");
  return cast_tensor(call, filtered_images(call, filter, original.shape(), /*backward=*/true),
                     original.dtype());
}

}  // namespace

void add_image_filter_ops(OpRegistry& ops) {
  const Attrs grid = {{"align_corners", false}, {"half_pixel_centers", false}};
  const Attrs scaling = {{"kernel_type", "lanczos3"}, {"antialias", true}};
  const auto add = [&](OpDef op, const Attrs& defaults, KernelMaker kernel) {
    const bool is_gradient = op.name.ends_with("Grad");
    op.outputs = {is_gradient ? "output: T" : "resized_images: float32"};
    op.defaults = defaults;
    op.shape = is_gradient ? same_shape_as<1> : resize_shape;
    op.kernel = std::move(kernel);
    ops.add(std::move(op));
  };
  add({"ResizeArea", {"images: T", "size: int32"}}, {{"align_corners", false}},
      with_settings<AreaFilter, resize_by_filter<AreaFilter>>());
  add({"ResizeBicubic", {"images: T", "size: int32"}}, grid,
      with_settings<BicubicFilter, resize_by_filter<BicubicFilter>>());
  add({"ResizeBicubicGrad", {"grads: float32", "original_image: T"}}, grid,
      with_settings<BicubicFilter, filter_resize_gradient<BicubicFilter>>());
  add({"ScaleAndTranslate", {"images: T", "size: int32", "scale: float32", "translation: float32"}},
      scaling, with_settings<ScalingFilter, resize_by_filter<ScalingFilter>>());
  add({"ScaleAndTranslateGrad",
       {"grads: T", "original_image: T", "scale: float32", "translation: float32"}},
      scaling, with_settings<ScalingFilter, filter_resize_gradient<ScalingFilter>>());
}

}  // namespace sluice

/// Ops that resample images, laid out as [batch, height, width, channels].

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/ops/ranges.h"
#include "kernels/images/resampling.h"
#include "kernels/math/cast.h"
#include "kernels/simd/simd_for.h"
#include "kernels/support/arguments.h"
#include "kernels/support/copying.h"
#include "kernels/support/families.h"
#include "kernels/support/scratch_memory.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

/// Where each pixel of a row or a column comes from. It has no source if it lies outside the image.
using Samples = ScratchVector<std::optional<PixelSample>>;

template <class F>
Samples samples_of(std::int64_t count, const KernelCall& call, F sample) {
  Samples samples(call);
  samples.reserve(count);
  for (std::int64_t i = 0; i < count; ++i) samples.emplace_back(sample(i));
  return samples;
}

/// Interpolates along rows, and then between them. It keeps the last two rows, since neighbouring
/// rows of the result mostly come from the same ones. Pixels that have no source are 0.
class BilinearSampler {
 public:
  BilinearSampler(const KernelCall& call, const Samples& columns, std::int64_t channels)
      : columns_(columns),
        channels_(channels),
        length_(std::ssize(columns) * channels),
        buffer_(allocate_zeros(call, DType::float32, {2, length_})) {}

  /// `image` has rows of `row_length` elements.
  void write_row(const float* image, std::int64_t row_length, const PixelSample& y, float* out) {
    const float* const low = image + y.low * row_length;
    const float* const high = image + y.high * row_length;
    const float* const top = interpolated(low, high);
    const float* const bottom = interpolated(high, low);
    vectorized_for(length_, [=, fraction = y.fraction](std::int64_t i) {
      out[i] = between(top[i], bottom[i], fraction);
    });
  }

 private:
  static float between(float a, float b, float fraction) { return a + (b - a) * fraction; }

  /// One row, interpolated. It does not take the place of the row `spared`.
  const float* interpolated(const float* row, const float* spared) {
    const int place = kept_[1] == row || (kept_[0] != row && kept_[0] == spared) ? 1 : 0;
    float* const out = static_cast<float*>(buffer_.mutable_data()) + place * length_;
    if (std::exchange(kept_.at(place), row) != row) run_vectorized([&] { interpolate(row, out); });
    return out;
  }

  void interpolate(const float* row, float* pixel) const {
    for (const std::optional<PixelSample>& x : columns_) {
      if (x) {
        const auto element = [pixel, left = row + x->low * channels_,
                              right = row + x->high * channels_,
                              fraction = x->fraction](std::int64_t c) {
          pixel[c] = between(left[c], right[c], fraction);
        };
        // Starting a vector loop would take longer than the few channels of a colour do.
        if (channels_ >= 8) simd_for(channels_, element);
        for (std::int64_t c = 0; channels_ < 8 && c < channels_; ++c) element(c);
      }
      pixel += channels_;
    }
  }

  const Samples& columns_;
  std::int64_t channels_, length_;
  Tensor buffer_;
  std::array<const float*, 2> kept_ = {};
};

Tensor resize_bilinear(const KernelCall& call, const ResizeGrid& grid) {
  Tensor result = call.allocate(DType::float32, resized_shape(call));
  if (result.size() == 0) return result;
  const Tensor images = cast_tensor(call, call.input(0), DType::float32);
  const Shape& from = images.shape();
  const Shape& to = result.shape();
  const Samples columns =
      samples_of(to[2], call, [&](std::int64_t x) { return grid.sample(x, from[2], to[2]); });
  float* const out = result.mutable_values<float>().data();
  const std::int64_t length = to[2] * to[3];
  for_each_range(call, to[0] * to[1], 2 * length, [&](std::int64_t first, std::int64_t last) {
    BilinearSampler sampler(call, columns, to[3]);
    for (std::int64_t row = first; row < last; ++row) {
      sampler.write_row(&images.values<float>()[row / to[1] * count_in(from, 1)], from[2] * from[3],
                        grid.sample(row % to[1], from[1], to[1]), out + row * length);
    }
  });
  return result;
}

Tensor resize_nearest(const KernelCall& call, const ResizeGrid& grid) {
  const Tensor& images = call.input(0);
  Tensor result = call.allocate(images.dtype(), resized_shape(call));
  if (result.size() == 0) return result;
  const Shape& from = images.shape();
  const Shape& to = result.shape();
  const RunCopier copy(images, result);
  const RunCopier repeat(result, result);
  const std::int64_t length = to[2] * to[3];
  for (std::int64_t row = 0, last_source = -1; row < to[0] * to[1]; ++row) {
    const std::int64_t source = row / to[1] * from[1] + grid.nearest(row % to[1], from[1], to[1]);
    if (std::exchange(last_source, source) == source) {
      repeat((row - 1) * length, row * length, length);
      continue;
    }
    for (std::int64_t x = 0; x < to[2]; ++x) {
      copy((source * from[2] + grid.nearest(x, from[2], to[2])) * to[3], row * length + x * to[3],
           to[3]);
    }
  }
  return result;
}

OpDef resize_op(const char* name, const char* output, KernelMaker kernel) {
  return {.name = name,
          .inputs = {"images: T", "size: int32"},
          .outputs = {output},
          .defaults = {{"align_corners", false}, {"half_pixel_centers", false}},
          .shape = resize_shape,
          .kernel = std::move(kernel)};
}

PartialShape crop_shape(const Node& node) {
  const PartialShape size = value_as_shape(node.input(3));
  return {node.input(2).shape()[0], size[0], size[1], node.input(0).shape()[3]};
}

struct CropSampler {
  explicit CropSampler(const Node& node)
      : is_nearest(crops_to_nearest(node)), outside(node.attr<float>("extrapolation_value")) {}

  void crop(const KernelCall& call, const float* image, const Shape& from, const float* box,
            const Shape& to, float* pixel) const {
    const Samples columns = samples_of(to[2], call, [&](std::int64_t x) {
      return crop_sample(box[1], box[3], x, to[2], from[2], is_nearest);
    });
    BilinearSampler sampler(call, columns, to[3]);
    for (std::int64_t row = 0; row < to[1]; ++row) {
      const auto y = crop_sample(box[0], box[2], row, to[1], from[1], is_nearest);
      if (y && !is_nearest) sampler.write_row(image, from[2] * from[3], *y, pixel);
      for (const std::optional<PixelSample>& x : columns) {
        if (!x || !y) {
          std::fill_n(pixel, to[3], outside);
        } else if (is_nearest) {
          std::copy_n(image + (y->low * from[2] + x->low) * to[3], to[3], pixel);
        }
        pixel += to[3];
      }
    }
  }

  bool is_nearest;
  float outside;
};

Tensor crop_and_resize(const KernelCall& call, const CropSampler& sampler) {
  expect_rank(call.input(0), 4, "the images");
  expect_crops(call.input(1), call.input(2), call.input(0).shape());
  const auto boxes = call.input(1).values<float>();
  const auto sources = call.input(2).values<std::int32_t>();
  Tensor result = call.allocate(DType::float32,
                                resampled_shape(call.input(0), std::ssize(sources), call.input(3)));
  if (result.size() == 0) return result;
  const Tensor images = cast_tensor(call, call.input(0), DType::float32);
  float* const out = result.mutable_values<float>().data();
  const std::int64_t size = count_in(result.shape(), 1);
  for_each_index(call, std::ssize(sources), 8 * size, [&](std::int64_t i) {
    sampler.crop(call, &images.values<float>()[sources[i] * count_in(images.shape(), 1)],
                 images.shape(), &boxes[4 * i], result.shape(), out + i * size);
  });
  return result;
}

}  // namespace

void add_image_ops(OpRegistry& ops) {
  ops.add(resize_op("ResizeBilinear", "resized_images: float32",
                    with_settings<ResizeGrid, resize_bilinear>()));
  ops.add(resize_op("ResizeNearestNeighbor", "resized_images: T",
                    with_settings<ResizeGrid, resize_nearest>()));
  ops.add({.name = "CropAndResize",
           .inputs = {"image: T", "boxes: float32", "box_ind: int32", "crop_size: int32"},
           .outputs = {"crops: float32"},
           .defaults = {{"method", "bilinear"}, {"extrapolation_value", 0.0}},
           .shape = crop_shape,
           .kernel = with_settings<CropSampler, crop_and_resize>()});
}

}  // namespace sluice

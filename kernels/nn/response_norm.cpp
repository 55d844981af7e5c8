/// Local response normalisation, across the channels of each pixel.

#include <algorithm>
#include <cmath>

#include "core/ops/ranges.h"
#include "kernels/simd/simd_for.h"
#include "kernels/support/arguments.h"
#include "kernels/support/copying.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

/// y = x / (bias + alpha s)^beta, where s is the sum of the squares of the nearby channels.
struct ResponseNorm {
  explicit ResponseNorm(const Node& node)
      : radius(read_bounded(node, "depth_radius", 0)),
        bias(node.attr<float>("bias")),
        alpha(node.attr<float>("alpha")),
        beta(node.attr<float>("beta")) {}

  std::int64_t radius;
  float bias, alpha, beta;
};

/// Works on one pixel after another, with the vectors along its channels.
class PixelNormaliser {
 public:
  PixelNormaliser(const KernelCall& call, const ResponseNorm& lrn, std::int64_t channels)
      : lrn_(lrn),
        channels_(channels),
        radius_(std::min(lrn.radius, channels)),
        memory_(allocate_zeros(call, DType::float32, {3 * channels + 2 * radius_})),
        sums_(memory_.mutable_values<float>().data()),
        scales_(sums_ + channels),
        terms_(scales_ + channels + radius_) {}

  void output(const float* x, float* y) const {
    find_scales(x);
    simd_for(channels_, [&](std::int64_t i) { y[i] = x[i] * scales_[i]; });
  }

  void gradient(const float* dy, const float* x, const float* y, float* dx) const {
    find_scales(x);
    const float factor = -2 * lrn_.alpha * lrn_.beta;
    sum_nearby([&](std::int64_t i) { return factor * dy[i] * y[i] / norm(i); });
    simd_for(channels_, [&](std::int64_t i) { dx[i] = dy[i] * scales_[i] + x[i] * sums_[i]; });
  }

 private:
  float norm(std::int64_t i) const { return lrn_.bias + lrn_.alpha * sums_[i]; }

  template <class F>
  void sum_nearby(F term) const {
    simd_for(channels_, [&](std::int64_t i) { terms_[i] = term(i); });
    simd_for(channels_, [&](std::int64_t i) { sums_[i] = terms_[i - radius_]; });
    for (std::int64_t offset = 1 - radius_; offset <= radius_; ++offset)
      simd_for(channels_, [&](std::int64_t i) { sums_[i] += terms_[i + offset]; });
  }

  /// The usual exponents need only square roots, which are many times as quick as a power.
  void find_scales(const float* x) const {
    sum_nearby([&](std::int64_t i) { return x[i] * x[i]; });
    const auto scale_by = [&](auto power) {
      simd_for(channels_, [&](std::int64_t i) { scales_[i] = power(norm(i)); });
    };
    if (lrn_.beta == 0.5F) return scale_by([](float n) { return 1 / std::sqrt(n); });
    if (lrn_.beta == 0.75F)
      return scale_by([](float n) { return 1 / std::sqrt(n * std::sqrt(n)); });
    scale_by([&](float n) { return std::pow(n, -lrn_.beta); });
  }

  ResponseNorm lrn_;
  std::int64_t channels_, radius_;
  Tensor memory_;
  /// The terms have `radius_` zeros on each side.
  float *sums_, *scales_, *terms_;
};

/// Makes a tensor like the images, by calling visit(normaliser, the position of a pixel, its
/// result).
template <class F>
Tensor map_pixels(const KernelCall& call, const ResponseNorm& lrn, const Tensor& images, F visit) {
  expect_rank(images, 4, "the images");
  if (images.size() == 0) return images;
  const std::int64_t channels = images.shape()[3];
  Tensor result = call.allocate(DType::float32, images.shape());
  float* const out = result.mutable_values<float>().data();
  const auto map_range = [&](std::int64_t first, std::int64_t last) {
    const PixelNormaliser normaliser(call, lrn, channels);
    run_vectorized([&] {
      for (std::int64_t at = first * channels; at < last * channels; at += channels)
        visit(normaliser, at, out + at);
    });
  };
  const std::int64_t cost = channels * (4 + std::min(lrn.radius, channels));
  for_each_range(call, images.size() / channels, cost, map_range);
  return result;
}

Tensor normalise_responses(KernelCall& call, const ResponseNorm& lrn) {
  const float* const x = call.input(0).values<float>().data();
  return map_pixels(
      call, lrn, call.input(0),
      [=](const PixelNormaliser& pixel, std::int64_t at, float* y) { pixel.output(x + at, y); });
}

Tensor response_norm_gradient(KernelCall& call, const ResponseNorm& lrn) {
  expect_alike(call.input(0), call.input(1));
  expect_alike(call.input(0), call.input(2));
  const float* const dy = call.input(0).values<float>().data();
  const float* const x = call.input(1).values<float>().data();
  const float* const y = call.input(2).values<float>().data();
  return map_pixels(call, lrn, call.input(1),
                    [=](const PixelNormaliser& pixel, std::int64_t at, float* dx) {
                      pixel.gradient(dy + at, x + at, y + at, dx);
                    });
}

}  // namespace

void add_response_norm_ops(OpRegistry& ops) {
  const Attrs defaults = {
      {"depth_radius", 5}, {"bias", 1.0}, {"alpha", 1.0}, {"beta", 0.5}, {"T", DType::float32}};
  ops.add({.name = "LRN",
           .inputs = {"input: T"},
           .outputs = {"output: T"},
           .defaults = defaults,
           .shape = same_shape_as<0>,
           .kernel = with_settings<ResponseNorm, normalise_responses>()});
  ops.add({.name = "LRNGrad",
           .inputs = {"input_grads: T", "input_image: T", "output_image: T"},
           .outputs = {"output: T"},
           .defaults = defaults,
           .shape = same_shape_as<1>,
           .kernel = with_settings<ResponseNorm, response_norm_gradient>()});
}

}  // namespace sluice

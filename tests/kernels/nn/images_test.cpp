/// Pools and resizing, on images wide and deep enough for their vector loops.

#include <cmath>

#include "checks.h"
#include "kernels/numbers.h"

namespace sluice::testing {
namespace {

/// Calls visit(index in the images, index in the pool) for a window of 3 x 3 with a stride of 2 and
/// SAME padding, on [2, 9, 7, channels], whose pool is [2, 5, 4, channels].
template <class F>
void for_each_pooled(std::int64_t channels, F visit) {
  for (std::int64_t i = 0; i < 2 * 5 * 4 * channels; ++i) {
    const std::int64_t pixel = i / channels;
    for (int tap = 0; tap < 9; ++tap) {
      const std::int64_t row = pixel / 4 % 5 * 2 - 1 + tap / 3;
      const std::int64_t column = pixel % 4 * 2 - 1 + tap % 3;
      if (row < 0 || row >= 9 || column < 0 || column >= 7) continue;
      visit(((pixel / 20 * 9 + row) * 7 + column) * channels + i % channels, i);
    }
  }
}

/// Images whose elements are linear in the row and the column, as interpolation must keep them.
Tensor ramp(std::int64_t height, std::int64_t width, std::int64_t channels) {
  Tensor images = Tensor::zeros(DType::float32, {2, height, width, channels});
  for (std::int64_t i = 0; float& x : images.mutable_values<float>()) {
    const std::int64_t line = i / channels / width;
    const double down = static_cast<double>(line % height) / static_cast<double>(height - 1);
    const double across =
        static_cast<double>(i / channels % width) / static_cast<double>(width - 1);
    const std::int64_t level = line / height + i % channels;
    ++i;
    x = static_cast<float>(3 * down - 5 * across + static_cast<double>(level));
  }
  return images;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(image_kernels)

BOOST_AUTO_TEST_CASE(the_first_of_a_windows_greatest_elements_gets_its_gradient) {
  const Attrs attrs = {
      {"ksize", Sizes{1, 3, 3, 1}}, {"strides", Sizes{1, 2, 2, 1}}, {"padding", "SAME"}};
  for (const std::int64_t channels : {1, 3, 83}) {
    Tensor x = noise({2, 9, 7, channels});
    for (float& element : x.mutable_values<float>()) element = std::round(3 * element);
    const auto xs = x.values<float>();
    std::vector<std::int64_t> winners(2 * 5 * 4 * channels, -1);
    for_each_pooled(channels, [&](std::int64_t from, std::int64_t to) {
      if (winners[to] < 0 || xs[from] > xs[winners[to]]) winners[to] = from;
    });
    const Tensor dy = noise({2, 5, 4, channels}, 2);
    Tensor y = Tensor::zeros(DType::float32, dy.shape());
    Tensor dx = Tensor::zeros(DType::float32, x.shape());
    for (std::size_t i = 0; i < winners.size(); ++i) {
      y.mutable_values<float>()[i] = xs[winners[i]];
      dx.mutable_values<float>()[winners[i]] += dy.values<float>()[i];
    }
    BOOST_TEST(close(run_op("MaxPool", {x}, attrs), y, 0));
    BOOST_TEST(close(run_op("MaxPoolGrad", {x, y, dy}, attrs), dx, 0));
    BOOST_TEST(close(run_op("MaxPoolGradGrad", {x, y, x}, attrs), y, 0));
  }
}

BOOST_AUTO_TEST_CASE(responses_are_normalised_by_the_channels_within_the_radius) {
  constexpr std::int64_t channels = 37;
  const Tensor images = noise({1, 2, 3, channels});
  const std::span<const float> x = images.values<float>();
  for (const std::int64_t radius : {0, 2, 1000}) {
    for (const float beta : {0.5F, 0.75F, 0.3F}) {
      Tensor expected = Tensor::zeros(DType::float32, images.shape());
      for (std::int64_t i = 0; float& y : expected.mutable_values<float>()) {
        float norm = 1;
        for (std::int64_t k = i - i % channels; k / channels == i / channels; ++k)
          norm += std::abs(k - i) <= radius ? x[k] * x[k] : 0;
        y = x[i++] / std::pow(norm, beta);
      }
      const Attrs attrs = {{"depth_radius", radius}, {"beta", beta}};
      BOOST_TEST(close(run_op("LRN", {images}, attrs), expected, 1e-6));
    }
  }
}

BOOST_AUTO_TEST_CASE(resizing_and_cropping_keep_a_ramp_straight) {
  const Tensor whole = floats("[[0, 0, 1, 1], [0, 0, 1, 1]]");
  for (const std::int64_t channels : {3, 37}) {
    const Tensor images = ramp(9, 17, channels);
    for (const auto& [height, width] : {std::pair{3, 5}, {65, 33}, {5, 129}}) {
      const Tensor size = Tensor::of({height, width});
      const Tensor expected = ramp(height, width, channels);
      BOOST_TEST(close(run_fed("ResizeBilinear", {images, size}, {{"align_corners", true}}, 2),
                       expected, 1e-5));
      BOOST_TEST(close(run_fed("CropAndResize", {images, whole, ints("[0, 1]"), size}, {}, 2),
                       expected, 1e-5));
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing

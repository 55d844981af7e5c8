/// Every method of convolution, held to the definition.

#include <algorithm>
#include <array>
#include <cmath>
#include <random>
#include <string>

#include "checks.h"
#include "kernels/numbers.h"

namespace sluice::testing {
namespace {

struct SlidingAxis {
  std::int64_t input, taps, stride = 1, dilation = 1, before = 0, after = 0;

  std::int64_t room() const { return before + input + after - (taps - 1) * dilation - 1; }
  std::int64_t output() const { return room() / stride + 1; }
  /// The input under a tap, or -1 for padding.
  std::int64_t under(std::int64_t position, std::int64_t tap) const {
    const std::int64_t place = position * stride + tap * dilation - before;
    return place >= 0 && place < input ? place : -1;
  }
};

struct Layer {
  std::int64_t batch;
  SlidingAxis rows, columns;
  /// The channels of each group.
  std::int64_t inputs, outputs;
  std::int64_t groups = 1;

  Shape images() const { return {batch, rows.input, columns.input, groups * inputs}; }
  Shape filter() const { return {rows.taps, columns.taps, inputs, groups * outputs}; }
  Shape result() const { return {batch, rows.output(), columns.output(), groups * outputs}; }
  Attrs attrs() const {
    return {{"padding", "EXPLICIT"},
            {"explicit_paddings",
             Sizes{0, 0, rows.before, rows.after, columns.before, columns.after, 0, 0}},
            {"strides", Sizes{1, rows.stride, columns.stride, 1}},
            {"dilations", Sizes{1, rows.dilation, columns.dilation, 1}}};
  }
};

/// The result and both gradients, in float64, term by term.
struct Defined {
  Tensor y, dx, dw;

  Defined(const Layer& layer, const Tensor& images, const Tensor& filter, const Tensor& gradient)
      : y(Tensor::zeros(DType::float64, layer.result())),
        dx(Tensor::zeros(DType::float64, layer.images())),
        dw(Tensor::zeros(DType::float64, layer.filter())) {
    const std::int64_t height = layer.rows.output();
    const std::int64_t width = layer.columns.output();
    const std::int64_t taps = layer.rows.taps * layer.columns.taps;
    for (std::int64_t pixel = 0; pixel < layer.batch * height * width; ++pixel) {
      for (std::int64_t tap = 0; tap < taps; ++tap) {
        const std::int64_t row = layer.rows.under(pixel / width % height, tap / layer.columns.taps);
        const std::int64_t column = layer.columns.under(pixel % width, tap % layer.columns.taps);
        if (row < 0 || column < 0) continue;
        const std::int64_t line = pixel / width / height * layer.rows.input + row;
        add_terms(layer, images, filter, gradient,
                  {line * layer.columns.input + column, tap, pixel});
      }
    }
  }

  /// `places` has an input pixel, a tap and an output pixel.
  void add_terms(const Layer& layer, const Tensor& images, const Tensor& filter,
                 const Tensor& gradient, std::array<std::int64_t, 3> places) {
    const std::int64_t channels = layer.groups * layer.outputs;
    const auto from = [](const Tensor& tensor) { return tensor.values<double>().data(); };
    const auto to = [](Tensor& tensor) { return tensor.mutable_values<double>().data(); };
    const std::array operands = {from(images), from(filter), from(gradient)};
    const std::array sums = {to(dx), to(dw), to(y)};
    const auto [xs, ws, dys] = operands;
    const auto [dxs, dws, ys] = sums;
    const auto [source, tap, pixel] = places;
    for (std::int64_t j = 0; j < channels; ++j) {
      for (std::int64_t i = 0; i < layer.inputs; ++i) {
        const std::int64_t x = (source * layer.groups + j / layer.outputs) * layer.inputs + i;
        const std::int64_t w = (tap * layer.inputs + i) * channels + j;
        ys[pixel * channels + j] += xs[x] * ws[w];
        dxs[x] += dys[pixel * channels + j] * ws[w];
        dws[w] += dys[pixel * channels + j] * xs[x];
      }
    }
  }
};

/// Small whole numbers, whose sums are exact in any order, even by Winograd's method.
Tensor whole_numbers(const Shape& shape, unsigned seed) {
  Tensor numbers = noise<double>(shape, seed);
  for (double& x : numbers.mutable_values<double>()) x = std::round(4 * x);
  return numbers;
}

void check_layer(const Layer& layer, DType dtype) {
  const Tensor images = whole_numbers(layer.images(), 1);
  const Tensor filter = whole_numbers(layer.filter(), 2);
  const Tensor gradient = whole_numbers(layer.result(), 3);
  const Defined defined(layer, images, filter, gradient);
  const Tensor x = images.converted(dtype);
  const Tensor w = filter.converted(dtype);
  const Tensor dy = gradient.converted(dtype);
  const auto gives = [&](const char* op, const std::vector<Tensor>& inputs,
                         const Tensor& expected) {
    return same(run_fed(op, inputs, layer.attrs(), 2), expected.converted(dtype));
  };
  BOOST_TEST(gives("Conv2D", {x, w}, defined.y));
  BOOST_TEST(gives("Conv2DBackpropInput", {sizes_of(x), w, dy}, defined.dx));
  BOOST_TEST(gives("Conv2DBackpropFilter", {x, sizes_of(w), dy}, defined.dw));
}

Layer random_layer(int seed) {
  std::mt19937 random(seed);
  const auto pick = [&](std::initializer_list<std::int64_t> choices) {
    return choices.begin()[random() % choices.size()];
  };
  const bool is_3_by_3 = seed % 4 == 0;
  const auto axis = [&] {
    SlidingAxis made{pick({1, 2, 5, 8, 13, 30}), 3, 1, 1, pick({0, 0, 1, 1, 2, 6}),
                     pick({0, 0, 1, 4})};
    if (!is_3_by_3) {
      made.taps = pick({1, 2, 3, 5});
      made.stride = pick({1, 1, 1, 2, 3});
      made.dilation = pick({1, 1, 1, 2, 9});
    }
    made.after += std::max<std::int64_t>(-made.room(), 0);
    return made;
  };
  Layer layer{pick({1, 1, 3}), axis(), axis(), pick({1, 2, 3, 8}), pick({1, 2, 3, 8, 17, 50})};
  if (is_3_by_3) {
    layer.inputs = pick({16, 19});
    layer.outputs = pick({16, 21});
  } else if (seed % 4 == 1) {
    layer.groups = pick({2, 3, 19});
    layer.inputs = pick({1, 1, 2});
    layer.outputs = pick({1, 1, 3, 9});
  }
  return layer;
}

const Layer winograd_layer = {1, {9, 3, 1, 1, 1, 1}, {8, 3, 1, 1, 1, 1}, 16, 16};
const Layer folded_layer = {1, {1, 1}, {600, 9}, 1, 1};

/// A convolution of a fed image by a fed filter.
struct FedConvolution {
  Graph graph = new_graph();
  Value x = graph.placeholder<float>("x");
  Value w = graph.placeholder<float>("w");
  Value y = apply_op("Conv2D", {x, w}, winograd_layer.attrs());
  Tensor images = noise(winograd_layer.images());

  Tensor expected(const Tensor& filter) const {
    return run_op("Conv2D", {images, filter}, winograd_layer.attrs());
  }
};

}  // namespace

BOOST_AUTO_TEST_SUITE(convolutions)

BOOST_AUTO_TEST_CASE(random_layers_and_their_gradients_match_the_definition) {
  for (int seed = 0; seed < 160; ++seed) {
    BOOST_TEST_CONTEXT("seed " << seed) {
      check_layer(random_layer(seed), seed % 5 == 0 ? DType::float64 : DType::float32);
    }
  }
}

BOOST_AUTO_TEST_CASE(layers_that_are_cut_into_blocks_match_the_definition) {
  const SlidingAxis padded = {23, 3, 1, 1, 1, 1};
  const SlidingAxis strided = {41, 3, 2, 1, 1, 0};
  for (const Layer& layer :
       {Layer{2, padded, padded, 16, 16}, Layer{1, {4, 3, 1, 1, 1, 1}, {5, 3, 1, 1, 1, 1}, 70, 100},
        Layer{2, strided, strided, 4, 33}, Layer{3, padded, padded, 1, 1, 35},
        Layer{1, {1, 1}, {9000, 64, 2, 1, 31, 32}, 1, 1}}) {
    check_layer(layer, DType::float32);
  }
}

BOOST_AUTO_TEST_CASE(depthwise_windows_that_slide_match_the_definition_at_every_width) {
  for (const std::int64_t taps : {3, 5}) {
    for (const std::int64_t stride : {1, 2}) {
      for (const std::int64_t width : {1, 2, 3, 4, 5, 6, 7, 8, 13, 25, 70}) {
        const SlidingAxis rows = {4, taps - 1, 2, stride, 3, 3};
        const SlidingAxis columns = {width * stride, taps, stride, 1, 1, taps - 2};
        check_layer({2, rows, columns, 1, 1, 16 + width % 3 * 9}, DType::float32);
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(a_vast_dilation_costs_only_what_it_covers) {
  const SlidingAxis vast = {5, 3, 1, 1'000'000'000, 1'000'000'000, 1'000'000'000};
  check_layer({2, vast, vast, 2, 3}, DType::float32);
}

BOOST_AUTO_TEST_CASE(an_infinity_or_a_nan_reaches_only_the_windows_that_cover_it) {
  for (const Layer& layer : {winograd_layer, folded_layer}) {
    for (const float odd : {infinity, not_a_number}) {
      Tensor images = whole_numbers(layer.images(), 1);
      images.mutable_values<double>()[images.size() / 2] = odd;
      const Tensor filter = whole_numbers(layer.filter(), 2);
      const Defined defined(layer, images, filter, whole_numbers(layer.result(), 3));
      const Tensor y =
          run_op("Conv2D", {images.converted(DType::float32), filter.converted(DType::float32)},
                 layer.attrs());
      BOOST_TEST(close(y, defined.y.converted(DType::float32), 0));
    }
  }
}

BOOST_AUTO_TEST_CASE(winograds_error_is_about_that_of_a_plain_sum) {
  const SlidingAxis axis = {8, 3, 1, 1, 1, 1};
  const Layer layer = {1, axis, axis, 64, 64};
  const Tensor x = noise(layer.images(), 1);
  const Tensor w = noise(layer.filter(), 2);
  const Tensor exact =
      run_op("Conv2D", {x.converted(DType::float64), w.converted(DType::float64)}, layer.attrs());
  // The results are about 8 in size, where a float's last place is 1e-6.
  BOOST_TEST(close(run_op("Conv2D", {x, w}, layer.attrs()).converted(DType::float64), exact, 1e-5));
}

BOOST_FIXTURE_TEST_CASE(a_filter_that_changes_is_prepared_again, FedConvolution) {
  const Executor executor(graph);
  Tensor filter = noise(winograd_layer.filter());
  for (const int runs : {2, 1, 2, 1, 1, 1, 1, 1, 2}) {
    filter.mutable_values<float>()[7] += 1;
    for (int run = 0; run < runs; ++run) {
      BOOST_TEST(same(executor.run({{x, images}, {w, filter}}, {y})[0], expected(filter)));
    }
  }
}

BOOST_FIXTURE_TEST_CASE(a_borrowed_filter_may_change_in_place, FedConvolution) {
  const Executor executor(graph);
  std::vector<float> weights(winograd_layer.filter().element_count(), 1);
  const Tensor filter = Tensor::borrow<float>(winograd_layer.filter(), weights);
  for (int run = 0; run < 3; ++run) {
    weights[7] += 1;
    BOOST_TEST(same(executor.run({{x, images}, {w, filter}}, {y})[0], expected(filter)));
  }
}

BOOST_FIXTURE_TEST_CASE(one_filter_serves_images_with_any_number_of_groups, FedConvolution) {
  const Executor executor(graph);
  const Tensor filter = noise({3, 3, 2, 12});
  for (const std::int64_t channels : {2, 4, 12, 2}) {
    images = noise({1, 3, 3, channels});
    BOOST_TEST(same(executor.run({{x, images}, {w, filter}}, {y})[0], expected(filter)));
  }
}

BOOST_AUTO_TEST_CASE(prepared_filters_leave_most_of_the_memory_limit_free) {
  Graph graph = new_graph();
  Value y = graph.constant(noise(winograd_layer.images()));
  const Value filter = graph.constant(Tensor::zeros(DType::float32, winograd_layer.filter()));
  // Their forms of the filter would take 1.6 MB in all.
  for (int layer = 0; layer < 100; ++layer)
    y = apply_op("Conv2D", {y, filter}, winograd_layer.attrs());
  const Executor executor(graph, {.threads = 1, .max_memory = 2'000'000});
  executor.run({}, {y});
  BOOST_TEST(executor.peak_memory() < 400'000U);
}

BOOST_AUTO_TEST_CASE(a_nan_in_one_image_leaves_the_bits_of_the_others_alone) {
  Tensor images = noise({2, 9, 8, 16});
  const auto first_result = [&] {
    return run_op("Conv2D", {images, noise(winograd_layer.filter())}, winograd_layer.attrs())
        .view(0, winograd_layer.result());
  };
  const Tensor before = first_result();
  images.mutable_values<float>().back() = not_a_number;
  BOOST_TEST(same(first_result(), before));
}

BOOST_AUTO_TEST_CASE(the_gradient_through_one_large_window_costs_only_what_it_covers) {
  check_layer({1, {300, 300}, {300, 300}, 1, 2}, DType::float32);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing

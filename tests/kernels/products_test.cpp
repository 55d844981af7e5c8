/// Matrix products, and the ops on images: convolutions, pools and batch normalisation.

#include <array>
#include <string>

#include "checks.h"
#include "kernels/numbers.h"

namespace sluice::testing {
namespace {

Tensor permuted(const Tensor& tensor, const std::vector<int>& axes) {
  return run_op("Transpose", {tensor, Tensor::of(axes)});
}

Tensor plain_product(const Tensor& a, const Tensor& b) {
  const std::int64_t depth = a.shape()[1];
  const std::int64_t columns = b.shape()[1];
  Tensor product = Tensor::zeros(DType::float64, {a.shape()[0], columns});
  const double* x = a.values<double>().data();
  const double* y = b.values<double>().data();
  for (std::int64_t i = 0; double& sum : product.mutable_values<double>()) {
    for (std::int64_t k = 0; k < depth; ++k)
      sum += x[i / columns * depth + k] * y[k * columns + i % columns];
    ++i;
  }
  return product;
}

Attrs sliding(const char* padding, std::int64_t stride = 1, std::int64_t dilation = 1) {
  Attrs attrs = {{"padding", padding}, {"strides", Sizes{1, stride, stride, 1}}};
  if (dilation != 1) attrs.set("dilations", Sizes{1, dilation, 1, 1});
  if (padding == std::string("EXPLICIT"))
    attrs.set("explicit_paddings", Sizes{0, 0, 1, 0, 1, 1, 0, 0});
  return attrs;
}

Attrs with_attr(Attrs attrs, const char* name, Attr value) {
  attrs.set(name, std::move(value));
  return attrs;
}

Tensor counting_image() { return Tensor::of<double>({1, 3, 3, 1}, {1, 2, 3, 4, 5, 6, 7, 8, 9}); }

/// A convolution is linear in each operand, so <conv(x, w), dy> = <x, dx> = <w, dw>.
void check_convolution_gradients(const std::string& op, const Shape& filter, const Attrs& attrs) {
  const Tensor x = noise<double>({2, 19, 17, 4}, 1);
  const Tensor w = noise<double>(filter, 2);
  const Tensor y = run_op(op, {x, w}, attrs);
  const Tensor dy = noise<double>(y.shape(), 3);
  const Tensor dx = run_op(op + "BackpropInput", {sizes_of(x), w, dy}, attrs);
  const Tensor dw = run_op(op + "BackpropFilter", {x, sizes_of(w), dy}, attrs);
  BOOST_TEST(close(inner_product(x, dx), inner_product(y, dy), 1e-10));
  BOOST_TEST(close(inner_product(w, dw), inner_product(y, dy), 1e-10));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(products)

BOOST_AUTO_TEST_CASE(products_of_every_tile_shape_match_the_definition) {
  const std::vector<std::array<std::int64_t, 3>> sizes = {
      {1, 1, 1}, {1, 53, 150}, {21, 50, 1},  {15, 270, 53}, {9, 20, 176}, {16, 8, 32},
      {2, 0, 3}, {1, 9, 17},   {11, 260, 3}, {3, 2, 5},     {1, 5, 129}};
  for (const auto& [rows, depth, columns] : sizes) {
    const Tensor a = noise<double>({rows, depth}, 1);
    const Tensor b = noise<double>({depth, columns}, 2);
    const Tensor expected = plain_product(a, b);
    for (int form = 0; form < 8; ++form) {
      const DType dtype = form < 4 ? DType::float32 : DType::float64;
      const bool flips_a = form % 2 == 1;
      const bool flips_b = form / 2 % 2 == 1;
      const Tensor product = run_op("MatMul",
                                    {(flips_a ? permuted(a, {1, 0}) : a).converted(dtype),
                                     (flips_b ? permuted(b, {1, 0}) : b).converted(dtype)},
                                    {{"transpose_a", flips_a}, {"transpose_b", flips_b}});
      BOOST_TEST(close(product, expected.converted(dtype), form < 4 ? 1e-5 : 1e-13));
    }
  }
}

BOOST_AUTO_TEST_CASE(batches_broadcast_only_in_the_newer_ops) {
  const Tensor a = Tensor::of<int>({2, 1, 1, 2}, {1, 2, 3, 4});
  const Tensor b = Tensor::of<int>({2, 2, 1}, {1, 10, 100, 1000});
  BOOST_TEST(
      same(run_op("BatchMatMulV2", {a, b}), Tensor::of<int>({2, 2, 1, 1}, {21, 2100, 43, 4300})));
  BOOST_TEST(same(run_op("BatchMatMulV3", {a, b}, {{"Tout", DType::int64}}),
                  Tensor::of<std::int64_t>({2, 2, 1, 1}, {21, 2100, 43, 4300})));
  BOOST_TEST(fails_with("do not agree", [&] { run_fed("BatchMatMul", {a, b}); }));
  BOOST_TEST(fails_with("must have 2 axes", [&] { run_fed("MatMul", {a, b}); }));
  BOOST_TEST(fails_with("has 3 columns", [] {
    run_fed("MatMul", {noise({2, 3}), noise({2, 3})});
  }));
}

BOOST_AUTO_TEST_CASE(a_convolution_honours_stride_dilation_and_padding) {
  const std::vector<Tensor> inputs = {counting_image(), Tensor::of<double>({2, 1, 1, 1}, {1, 10})};
  BOOST_TEST(same(run_op("Conv2D", inputs, sliding("SAME", 2)),
                  Tensor::of<double>({1, 2, 2, 1}, {41, 63, 7, 9})));
  BOOST_TEST(same(run_op("Conv2D", inputs, sliding("VALID", 1, 2)),
                  Tensor::of<double>({1, 1, 3, 1}, {71, 82, 93})));
  BOOST_TEST(same(run_op("Conv2D", inputs, sliding("EXPLICIT", 2)),
                  Tensor::of<double>({1, 2, 3, 1}, {0, 20, 0, 0, 85, 0})));
}

BOOST_AUTO_TEST_CASE(a_depthwise_convolution_keeps_its_channels_apart) {
  const Tensor x = Tensor::of<float>({1, 1, 1, 2}, {1, 10});
  const Tensor w = Tensor::of<float>({1, 1, 2, 2}, {1, 2, 3, 4});
  const Tensor expected = Tensor::of<float>({1, 1, 1, 4}, {1, 2, 30, 40});
  BOOST_TEST(same(run_op("DepthwiseConv2dNative", {x, w}, sliding("VALID")), expected));
  BOOST_TEST(same(run_op("Conv2D", {x, w.reshaped({1, 1, 1, 4})}, sliding("VALID")), expected));
}

BOOST_AUTO_TEST_CASE(the_gradients_of_a_convolution_are_its_adjoints) {
  for (const Attrs& attrs : {sliding("SAME"), sliding("VALID", 2, 3), sliding("EXPLICIT", 3, 2)}) {
    check_convolution_gradients("Conv2D", {3, 2, 4, 5}, attrs);
    check_convolution_gradients("Conv2D", {1, 1, 2, 6}, attrs);
    check_convolution_gradients("DepthwiseConv2dNative", {2, 3, 4, 1}, attrs);
    check_convolution_gradients("DepthwiseConv2dNative", {2, 3, 4, 2}, attrs);
  }
}

BOOST_AUTO_TEST_CASE(channels_first_gives_the_same_images) {
  const Tensor x = noise({2, 5, 6, 3});
  const Tensor w = noise({2, 3, 3, 4});
  const Attrs first = {{"padding", "EXPLICIT"},
                       {"explicit_paddings", Sizes{0, 0, 0, 0, 1, 0, 1, 1}},
                       {"strides", Sizes{1, 1, 2, 2}},
                       {"dilations", Sizes{1, 1, 2, 1}},
                       {"data_format", "NCHW"}};
  BOOST_TEST(same(run_op("Conv2D", {permuted(x, {0, 3, 1, 2}), w}, first),
                  permuted(run_op("Conv2D", {x, w}, sliding("EXPLICIT", 2, 2)), {0, 3, 1, 2})));
}

BOOST_AUTO_TEST_CASE(pools_and_their_gradients_ignore_the_padding) {
  const Attrs attrs = with_attr(sliding("SAME", 2), "ksize", Sizes{1, 2, 2, 1});
  const Tensor x = counting_image();
  const Tensor greatest = Tensor::of<double>({1, 2, 2, 1}, {5, 6, 8, 9});
  const Tensor dy = Tensor::of<double>({1, 2, 2, 1}, {4, 4, 4, 4});
  BOOST_TEST(same(run_op("MaxPool", {x}, attrs), greatest));
  BOOST_TEST(
      same(run_op("AvgPool", {x}, attrs), Tensor::of<double>({1, 2, 2, 1}, {3, 4.5, 7.5, 9})));
  BOOST_TEST(same(run_op("MaxPoolGrad", {x, greatest, dy}, attrs),
                  Tensor::of<double>(x.shape(), {0, 0, 0, 0, 4, 4, 0, 4, 4})));
  BOOST_TEST(same(run_op("AvgPoolGrad", {sizes_of(x), dy}, attrs),
                  Tensor::of<double>(x.shape(), {1, 1, 2, 1, 1, 2, 2, 2, 4})));
}

BOOST_AUTO_TEST_CASE(shapes_are_inferred_around_unknown_sizes) {
  Graph graph = new_graph();
  const Value images = graph.placeholder<float>("images", {-1, 9, -1, 3});
  const Value filter = graph.placeholder<float>("filter", {3, 3, 3, 2});
  const Value anything = graph.placeholder<float>("anything");
  const auto shape_of = [&](NodeSpec spec) { return graph.add(std::move(spec)).output().shape(); };
  BOOST_TEST(shape_of({"Conv2D", {images, filter}, sliding("VALID", 2)}) ==
             PartialShape({-1, 4, -1, 2}));
  BOOST_TEST(shape_of({"Conv2D", {images, anything}, sliding("SAME", 2)}) ==
             PartialShape({-1, 5, -1, -1}));
  BOOST_TEST(shape_of({"DepthwiseConv2dNative", {anything, filter}, sliding("SAME")}) ==
             PartialShape({-1, -1, -1, 6}));
  BOOST_TEST(shape_of({"BatchMatMulV2", {graph.placeholder<float>("a", {-1, 1, 7, -1}), filter}}) ==
             PartialShape({3, 3, 7, 2}));
  BOOST_TEST(shape_of({"MatMul", {anything, anything}}) == PartialShape({-1, -1}));
  BOOST_TEST(shape_of({"Mean", {images, graph.constant(2)}}) == PartialShape({-1, 9, 3}));
}

BOOST_AUTO_TEST_CASE(a_vast_window_costs_only_what_it_covers) {
  const Attrs attrs =
      with_attr(sliding("SAME", 3), "ksize", Sizes{1, 2'000'000'000, 2'000'000'000, 1});
  BOOST_TEST(run_op("AvgPool", {counting_image()}, attrs).item<double>() == 5);
}

BOOST_AUTO_TEST_CASE(windows_that_make_no_sense_are_refused) {
  const Tensor x = noise({1, 3, 3, 2});
  const Tensor w = noise({2, 2, 2, 1});
  const auto refuses = [](const char* words, const std::vector<Tensor>& inputs,
                          const Attrs& attrs) {
    return fails_with(words, [&] { run_fed("Conv2D", inputs, attrs); });
  };
  BOOST_TEST(refuses("strides", {x, w}, sliding("SAME", 0)));
  BOOST_TEST(refuses("padding 'FULL'", {x, w}, sliding("FULL")));
  BOOST_TEST(refuses("data_format", {x, w}, with_attr(sliding("SAME"), "data_format", "HWNC")));
  BOOST_TEST(refuses("does not fit", {x, w}, sliding("VALID", 1, 9)));
  BOOST_TEST(refuses("does not suit", {x, noise({2, 2, 3, 1})}, sliding("SAME")));
  BOOST_TEST(refuses("4 axes", {noise({3, 3}), w}, sliding("SAME")));
  BOOST_TEST(fails_with("the gradient is", [&] {
    run_fed("Conv2DBackpropInput", {sizes_of(x), w, x}, sliding("SAME"));
  }));
}

BOOST_AUTO_TEST_CASE(training_normalises_by_the_batch_and_updates_unbiased_running_statistics) {
  const auto one = [](float x) { return Tensor::of({x}); };
  const std::vector<Tensor> inputs = {Tensor::of<float>({2, 1, 1, 1}, {1, 5}), one(3), one(10),
                                      one(1), one(16)};
  const auto trained =
      run_outputs("FusedBatchNormV3", inputs, {{"epsilon", 0.0}, {"exponential_avg_factor", 0.25}});
  BOOST_TEST(same(trained[0], Tensor::of<float>({2, 1, 1, 1}, {7, 13})));
  BOOST_TEST(same(trained[1], one(1.5)));  // A quarter of the way from 1 to 3.
  BOOST_TEST(same(trained[2], one(14)));   // A quarter of the way from 16 to 8.
  BOOST_TEST(same(run_op("FusedBatchNorm", inputs, {{"epsilon", 0.0}, {"is_training", false}}),
                  Tensor::of<float>({2, 1, 1, 1}, {10, 13})));
}

BOOST_AUTO_TEST_CASE(the_gradient_of_batch_normalisation_matches_finite_differences) {
  const Tensor x = noise<double>({2, 3, 2, 2}, 1);
  const Tensor dy = noise<double>(x.shape(), 2);
  const Tensor direction = noise<double>(x.shape(), 3);
  const Tensor scale = Tensor::of({0.5, 2.0, 3.0});
  for (const bool is_training : {false, true}) {
    const Attrs attrs = {{"is_training", is_training}, {"data_format", "NCHW"}};
    const auto forward = [&](double step) {
      const Tensor moved = run_op("AddV2", {x, run_op("Mul", {direction, step})});
      return run_outputs("FusedBatchNorm", {moved, scale, scale, scale, scale}, attrs);
    };
    const std::vector<Tensor> y = forward(0);
    const Tensor dx = run_op("FusedBatchNormGrad", {dy, x, scale, y[3], y[4]}, attrs);
    const double rise = inner_product(forward(1e-6)[0], dy) - inner_product(forward(-1e-6)[0], dy);
    BOOST_TEST(close(inner_product(dx, direction), rise / 2e-6));
  }
}

BOOST_AUTO_TEST_CASE(large_kernels_give_the_same_bits_on_any_number_of_threads) {
  const auto agrees = [](const char* op, const std::vector<Tensor>& inputs,
                         const Attrs& attrs = {}) {
    return identical(run_fed(op, inputs, attrs, 1), run_fed(op, inputs, attrs, 2));
  };
  const Tensor matrix = noise({601, 333});
  const Tensor images = noise({3, 40, 41, 16});
  const Tensor filter = noise({3, 3, 16, 16});
  BOOST_TEST(agrees("Sin", {matrix}));
  BOOST_TEST(agrees("Mul", {matrix, noise({601, 1})}));
  BOOST_TEST(agrees("Sum", {matrix, Tensor::of({0, 1})}));
  BOOST_TEST(agrees("Softmax", {matrix}));
  BOOST_TEST(agrees("MatMul", {matrix, matrix}, {{"transpose_a", true}}));
  BOOST_TEST(agrees("Conv2D", {images, filter}, sliding("SAME")));
  BOOST_TEST(agrees("Conv2DBackpropInput", {sizes_of(images), filter, images}, sliding("SAME")));
}

BOOST_AUTO_TEST_CASE(pieces_of_a_large_kernel_join_up) {
  const Tensor tall = noise({2100, 130});
  const Tensor last_row = tall.view(std::int64_t{2099} * 130, {1, 130});
  const auto ends_alike = [&](const char* op, const Tensor& other) {
    const Tensor whole = run_op(op, {tall, other});
    const Tensor part = run_op(op, {last_row, other});
    return same(whole.view(whole.size() - part.size(), part.shape()), part);
  };
  BOOST_TEST(ends_alike("Sub", 2.0F));
  BOOST_TEST(ends_alike("Sub", noise({130})));
  BOOST_TEST(ends_alike("MatMul", noise({130, 20})));
  BOOST_TEST(ends_alike("MatMul", noise({130, 600})));
}

BOOST_AUTO_TEST_CASE(the_full_factor_of_an_empty_matrix_is_the_identity) {
  const Tensor q = run_op("Qr", {Tensor::zeros(DType::float32, {2, 0})}, {{"full_matrices", true}});
  BOOST_TEST(same(q, floats("[[1, 0], [0, 1]]")));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing

/// The ops on images that compiled code computes itself.

#include "checks.h"
#include "kernels/numbers.h"

namespace sluice::testing {
namespace {

/// Batch normalisation, an activation and a pool, on images with that many channels.
std::vector<Value> layers_on(Value images, std::int64_t channels, const std::string& format,
                             std::int64_t size, std::int64_t stride) {
  const auto vector = [&](unsigned seed) {
    return images.graph().constant(noise({channels}, seed).converted(images.dtype()));
  };
  const auto spatial = [&](std::int64_t n) {
    return format == "NHWC" ? Sizes{1, n, n, 1} : Sizes{1, 1, n, n};
  };
  std::vector<Value> results =
      images.graph()
          .add({"FusedBatchNormV3",
                {images, vector(1), vector(2), vector(3), apply_op("Abs", {vector(4)})},
                {{"is_training", false}, {"data_format", format}}})
          .outputs();
  const Attrs attrs = {{"ksize", spatial(size)},
                       {"strides", spatial(stride)},
                       {"padding", "VALID"},
                       {"data_format", format}};
  results[0] = apply_op("MaxPool", {apply_op("Relu6", {results[0]})}, attrs);
  return results;
}

void check_compiled_layers(DType dtype, const std::string& format, std::int64_t size,
                           std::int64_t stride) {
  Tensor tensor = noise({2, 19, 9, 19});
  tensor.mutable_values<float>()[200] = not_a_number;
  tensor.mutable_values<float>()[900] = -infinity;
  Graph graph = new_graph();
  const Value images = graph.placeholder("images", dtype);
  const std::vector<Value> results = layers_on(images, 19, format, size, stride);
  const std::vector<Name> names(results.begin(), results.end());
  const PreparedRun compiled =
      Executor(graph, {.schedule = Schedule::sequential, .without = {Optimization::tiering}})
          .prepare({images}, names);
  const std::vector<Tensor> found = compiled({tensor.converted(dtype)});
  const std::vector<Tensor> expected =
      fetch(results, {{images, tensor.converted(dtype)}}, {.schedule = Schedule::dataflow});
  for (std::size_t i = 0; i < found.size(); ++i) BOOST_TEST(close(found[i], expected[i], 0));
  const std::string code = compiled.compiled_code();
  BOOST_TEST(code.find("maximum") != std::string::npos);
  BOOST_TEST(code.find("'FusedBatchNormV3'") == std::string::npos);
}

/// A few random convolutions, with what usually comes between them.
class RandomNetwork {
 public:
  explicit RandomNetwork(unsigned seed) : random_(seed) {
    images =
        noise({pick({1, 1, 3}), pick({9, 20, 33}), pick({14, 23, 40}), pick({3, 16, 24})}, seed);
    if (seed % 4 == 0) images.mutable_values<float>()[images.size() / 3] = infinity;
    if (seed % 7 == 0) images = images.converted(DType::float64);
    output = input = graph.placeholder("images", images.dtype(), images.shape());
    for (int layer = 0; layer < 4; ++layer) output = finish(convolve(output), output);
  }

  Graph graph = new_graph();
  Tensor images;
  Value input, output;

 private:
  std::int64_t pick(std::initializer_list<std::int64_t> choices) {
    return choices.begin()[random_() % choices.size()];
  }
  Value weights(const Shape& shape) {
    return graph.constant(noise(shape, random_()).converted(images.dtype()));
  }

  Value convolve(Value x) {
    const std::int64_t taps = pick({1, 1, 3, 3, 3, 5});
    const std::int64_t stride = pick({1, 1, 1, 2});
    const bool is_depthwise = taps > 1 && pick({0, 0, 1}) == 1;
    const std::int64_t outputs = is_depthwise ? pick({1, 1, 1, 2}) : pick({4, 16, 24, 24, 40});
    return apply_op(is_depthwise ? "DepthwiseConv2dNative" : "Conv2D",
                    {x, weights({taps, taps, x.shape()[3], outputs})},
                    {{"padding", "SAME"}, {"strides", Sizes{1, stride, stride, 1}}});
  }

  Value finish(Value y, Value x) {
    const Shape shape = y.shape().sizes();
    const std::int64_t way = pick({0, 1, 2, 3});
    if (way == 0 && std::min(shape[1], shape[2]) > 8)
      return layers_on(y, shape[3], "NHWC", 2, 2)[0];
    if (way == 1 && shape[1] == x.shape()[1] && shape[2] == x.shape()[2])
      return concat({relu(y), x}, 3);
    return shape == x.shape().sizes() ? tanh(y) + x : relu(y + weights({shape[3]}));
  }

  std::mt19937 random_;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(fusing)

BOOST_AUTO_TEST_CASE(random_networks_give_the_kernels_results_a_strip_at_a_time) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    BOOST_TEST_CONTEXT("seed " << seed) {
      const RandomNetwork network(seed);
      const std::vector<Feed> feeds = {{network.input, network.images}};
      const Tensor expected = fetch({network.output}, feeds, {1, Schedule::dataflow})[0];
      const ExecutorOptions compiled{.threads = seed % 3 == 0 ? 1 : 2,
                                     .schedule = Schedule::sequential,
                                     .without = {Optimization::tiering}};
      BOOST_TEST(close(fetch({network.output}, feeds, compiled)[0], expected, 0));
    }
  }
}

BOOST_AUTO_TEST_CASE(a_compiled_convolution_uses_the_filter_of_each_run) {
  Graph graph = new_graph();
  const Value images = graph.placeholder<float>("images");
  const Value filter = graph.placeholder<float>("filter");
  const Attrs attrs = {{"padding", "SAME"}, {"strides", Sizes{1, 1, 1, 1}}};
  const Value y = relu(apply_op("Conv2D", {images, filter}, attrs));
  const PreparedRun compiled =
      Executor(graph, {.schedule = Schedule::sequential, .without = {Optimization::tiering}})
          .prepare({images, filter}, {y});
  const Tensor x = noise({1, 30, 30, 32});
  for (const unsigned seed : {1, 1, 2, 3, 4, 5, 6, 6}) {
    const Tensor w = noise({3, 3, 32, 32}, seed);
    BOOST_TEST(same(compiled({x, w})[0], run_op("Relu", {run_op("Conv2D", {x, w}, attrs)})));
  }
  BOOST_TEST(compiled.compiled_code().find("= routine ") != std::string::npos);
}

BOOST_AUTO_TEST_CASE(compiled_normalisation_and_pooling_give_the_kernels_results) {
  for (const char* format : {"NHWC", "NCHW"}) {
    check_compiled_layers(DType::float32, format, 2, 2);
    check_compiled_layers(DType::float32, format, 3, 2);
    check_compiled_layers(DType::float64, format, 2, 1);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing

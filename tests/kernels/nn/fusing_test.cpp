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

}  // namespace

BOOST_AUTO_TEST_SUITE(fusing)

BOOST_AUTO_TEST_CASE(compiled_normalisation_and_pooling_give_the_kernels_results) {
  for (const char* format : {"NHWC", "NCHW"}) {
    check_compiled_layers(DType::float32, format, 2, 2);
    check_compiled_layers(DType::float32, format, 3, 2);
    check_compiled_layers(DType::float64, format, 2, 1);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing

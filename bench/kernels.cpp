/// The main kernels on one thread, each as a share of what this machine is measured to allow.
///
/// For arithmetic, the peak is a loop of independent multiply-adds in the instruction set in use,
/// and a kernel is credited with those of its definition. So Winograd's method, which needs fewer,
/// can pass 1. For a kernel that mostly moves data, the peak is a memcpy of as many bytes.

#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include <benchmark/benchmark.h>

#include <sluice/executor.h>
#include <sluice/registry.h>

#include "core/support/instruction_set.h"

namespace sluice {
namespace {

using Sizes = std::vector<std::int64_t>;

/// The least of several times, since whatever else the machine does can only add to one.
double least_seconds(const std::function<void()>& work) {
  double least = 1e9;
  for (int i = 0; i < 10; ++i) {
    const auto start = std::chrono::steady_clock::now();
    work();
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    least = std::min(least, time.count());
  }
  return least;
}

/// Makes `trips` multiply-adds in each of enough floats to hide their latency, and gives how many.
template <int lanes>
double multiply_and_add(std::int64_t trips, float factor) {
  typedef float Vector __attribute__((vector_size(4 * lanes)));  // NOLINT(modernize-use-using)
  constexpr int count = 12;
  Vector sums[count];
#pragma GCC unroll 12
  for (int i = 0; i < count; ++i) sums[i] = Vector{} + static_cast<float>(i);
  // GCC cannot make a reference to such a vector in a template.
  // NOLINTBEGIN(modernize-loop-convert)
  for (std::int64_t trip = 0; trip < trips; ++trip) {
#pragma GCC unroll 12
    for (int i = 0; i < count; ++i) sums[i] = sums[i] * factor + factor;
  }
  Vector total = {};
#pragma GCC unroll 12
  for (int i = 0; i < count; ++i) total += sums[i];
  // NOLINTEND(modernize-loop-convert)
  benchmark::DoNotOptimize(static_cast<void*>(&total));
  return static_cast<double>(trips * lanes * count);
}

double peak_multiply_adds_per_second() {
  const auto loop = with_instruction_set([]<InstructionSet set>() {
    constexpr int lanes = set == InstructionSet::avx512 ? 16 : set == InstructionSet::avx2 ? 8 : 4;
    return compiled_for<set, &multiply_and_add<lanes>>;
  });
  double count = 0;
  const double seconds = least_seconds([&] { count = loop(100'000, 0.5F); });
  return count / seconds;
}

/// The time to read half that many bytes, and write the other half.
double copying_seconds(std::size_t bytes) {
  const std::vector<char> from(bytes / 2, 1);
  std::vector<char> to(bytes / 2);
  return least_seconds([&] {
    std::memcpy(to.data(), from.data(), to.size());
    benchmark::DoNotOptimize(to.data());
  });
}

Tensor noise(const Shape& shape) {
  Tensor tensor = Tensor::zeros(DType::float32, shape);
  std::minstd_rand generator(1);
  for (float& x : tensor.mutable_values<float>())
    x = std::uniform_real_distribution(0.F)(generator);
  return tensor;
}

struct Case {
  std::string op;
  std::vector<Tensor> inputs;
  /// The inputs that are not constants.
  std::vector<int> fed = {0};
  Attrs attrs = {};
  /// Zero if the kernel is measured in bytes.
  double multiply_adds = 0;
};

void measure(benchmark::State& state, const Case& kernel) {
  Graph graph(standard_ops());
  std::vector<Value> inputs;
  std::vector<Name> names;
  std::vector<Tensor> feeds;
  std::size_t elements = 0;
  for (const Tensor& input : kernel.inputs) {
    elements += input.size();
    if (std::ranges::count(kernel.fed, std::ssize(inputs)) == 0) {
      inputs.push_back(graph.constant(input));
      continue;
    }
    names.emplace_back(inputs.emplace_back(graph.placeholder("", input.dtype(), input.shape())));
    feeds.push_back(input);
  }
  const Value output = graph.add({kernel.op, inputs, kernel.attrs}).output();
  const PreparedRun run = Executor(graph, {.threads = 1}).prepare(names, {output});
  const std::size_t bytes = (elements + run(feeds)[0].size()) * sizeof(float);
  double seconds = 1e9;
  double best = 1e9;
  while (state.KeepRunningBatch(20)) {
    seconds = std::min(seconds, least_seconds([&] { run(feeds); }));
    best = std::min(best, kernel.multiply_adds > 0
                              ? kernel.multiply_adds / peak_multiply_adds_per_second()
                              : copying_seconds(bytes));
  }
  state.counters["microseconds"] = seconds * 1e6;
  state.counters["share_of_peak"] = best / seconds;
  if (kernel.multiply_adds > 0) {
    state.counters["GFLOPS"] = 2e-9 * kernel.multiply_adds / seconds;
  } else {
    state.counters["GB_per_second"] = 1e-9 * static_cast<double>(bytes) / seconds;
  }
}

Case product(std::int64_t rows, std::int64_t depth, std::int64_t columns) {
  return {.op = "MatMul",
          .inputs = {noise({rows, depth}), noise({depth, columns})},
          .multiply_adds = rows == 1 ? 0 : static_cast<double>(rows * depth * columns)};
}

Attrs sliding(std::int64_t stride) {
  return {{"strides", Sizes{1, stride, stride, 1}}, {"padding", "SAME"}};
}

Tensor sizes_of(const Shape& shape) {
  return Tensor::of(std::vector<std::int32_t>(shape.begin(), shape.end()));
}

enum class Pass { forward, input_gradient, filter_gradient };

Case convolution(const Shape& images, const Shape& filter, std::int64_t stride = 1,
                 Pass pass = Pass::forward, const std::string& op = "Conv2D") {
  const bool is_depthwise = op != "Conv2D";
  const Shape output = {images[0], (images[1] + stride - 1) / stride,
                        (images[2] + stride - 1) / stride, is_depthwise ? filter[2] : filter[3]};
  const std::int64_t pixels = output.element_count() / output[3];
  Case kernel = {op, {noise(images), noise(filter)}, {0}, sliding(stride)};
  if (!is_depthwise) kernel.multiply_adds = static_cast<double>(pixels * filter.element_count());
  if (pass == Pass::input_gradient) {
    kernel.op += "BackpropInput";
    kernel.inputs = {sizes_of(images), noise(filter), noise(output)};
    kernel.fed = {2};
  } else if (pass == Pass::filter_gradient) {
    kernel.op += "BackpropFilter";
    kernel.inputs = {noise(images), sizes_of(filter), noise(output)};
    kernel.fed = {0, 2};
  }
  return kernel;
}

Case depthwise(const Shape& images, Pass pass = Pass::forward) {
  return convolution(images, {3, 3, images[3], 1}, 1, pass, "DepthwiseConv2dNative");
}

Case pool(const std::string& op, std::vector<Tensor> inputs, std::int64_t size) {
  Attrs attrs = sliding(2);
  attrs.set("ksize", Sizes{1, size, size, 1});
  return {op, std::move(inputs), {0}, attrs};
}

Case batch_norm(bool is_training) {
  const Tensor vector = noise({64});
  return {"FusedBatchNormV3",
          {noise({1, 56, 56, 64}), vector, vector, vector, vector},
          {0},
          {{"is_training", is_training}}};
}

Tensor feature_map() { return noise({1, 56, 56, 64}); }

#define KERNEL(name, ...) BENCHMARK_CAPTURE(measure, name, __VA_ARGS__)->Name("kernel/" #name)
KERNEL(product_64, product(64, 64, 64));
KERNEL(product_1024, product(1024, 1024, 1024));
KERNEL(product_of_one_row, product(1, 512, 256));
KERNEL(convolution_1x1, convolution({1, 28, 28, 128}, {1, 1, 128, 512}));
KERNEL(convolution_3x3, convolution({1, 56, 56, 64}, {3, 3, 64, 64}));
KERNEL(convolution_3x3_deep, convolution({1, 7, 7, 512}, {3, 3, 512, 512}));
KERNEL(convolution_3x3_strided, convolution({1, 56, 56, 64}, {3, 3, 64, 128}, 2));
KERNEL(convolution_7x7_of_colours, convolution({1, 224, 224, 3}, {7, 7, 3, 64}, 2));
KERNEL(convolution_to_8_channels, convolution({1, 128, 128, 8}, {5, 5, 8, 8}));
KERNEL(convolution_of_one_signal, convolution({1, 1, 44100, 1}, {1, 256, 1, 1}));
KERNEL(input_gradient, convolution({8, 28, 28, 64}, {3, 3, 64, 64}, 1, Pass::input_gradient));
KERNEL(input_gradient_strided,
       convolution({8, 28, 28, 64}, {3, 3, 64, 128}, 2, Pass::input_gradient));
KERNEL(filter_gradient, convolution({8, 28, 28, 64}, {3, 3, 64, 64}, 1, Pass::filter_gradient));
KERNEL(depthwise, depthwise({1, 56, 56, 64}));
KERNEL(depthwise_filter_gradient, depthwise({1, 56, 56, 64}, Pass::filter_gradient));
KERNEL(max_pool, pool("MaxPool", {feature_map()}, 3));
KERNEL(average_pool, pool("AvgPool", {feature_map()}, 2));
KERNEL(max_pool_gradient,
       pool("MaxPoolGrad", {feature_map(), noise({1, 28, 28, 64}), noise({1, 28, 28, 64})}, 2));
KERNEL(batch_norm, batch_norm(false));
KERNEL(batch_norm_in_training, batch_norm(true));
KERNEL(softmax, Case{"Softmax", {noise({200, 1000})}});
KERNEL(transpose, Case{"Transpose", {feature_map(), sizes_of({0, 3, 1, 2})}});
KERNEL(resize, Case{"ResizeBilinear", {noise({1, 28, 28, 64}), sizes_of({56, 56})}});

}  // namespace
}  // namespace sluice

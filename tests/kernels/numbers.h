#pragma once

/// Inputs and helpers for the tests of the ops that compute.

#include <cstdint>
#include <limits>
#include <random>
#include <string>
#include <vector>

#include "kernels/run_op.h"

namespace sluice::testing {

using Sizes = std::vector<std::int64_t>;

inline constexpr float infinity = std::numeric_limits<float>::infinity();
inline constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

/// Numbers in [-1, 1), the same for the same seed.
template <class T = float>
Tensor noise(const Shape& shape, unsigned seed = 1) {
  Tensor tensor = Tensor::zeros(dtype_of<T>, shape);
  std::minstd_rand generator(seed);
  generator.discard(2);
  for (T& x : tensor.mutable_values<T>()) x = static_cast<T>(generator() % 20000) / 10000 - 1;
  return tensor;
}

/// The sum of the products of the elements of two float64 tensors.
inline double inner_product(const Tensor& a, const Tensor& b) {
  const auto xs = a.values<double>();
  const auto ys = b.values<double>();
  double sum = 0;
  for (std::size_t i = 0; i < xs.size(); ++i) sum += xs[i] * ys[i];
  return sum;
}

/// A shape as the int32 vector that ops take.
inline Tensor sizes_of(const Tensor& tensor) {
  return Tensor::of(std::vector<std::int32_t>(tensor.shape().begin(), tensor.shape().end()));
}

/// As run_op(), but on fed values of unknown shape, which leaves every check to the kernel.
inline Tensor run_fed(const std::string& op, const std::vector<Tensor>& inputs,
                      const Attrs& attrs = {}, int threads = 1) {
  Graph graph = new_graph();
  std::vector<Value> placeholders;
  std::vector<Feed> feeds;
  for (const Tensor& input : inputs) {
    placeholders.push_back(graph.placeholder("x" + std::to_string(feeds.size()), input.dtype()));
    feeds.push_back({placeholders.back(), input});
  }
  return fetch({graph.add({op, placeholders, attrs}).output()}, feeds, {.threads = threads})[0];
}

}  // namespace sluice::testing

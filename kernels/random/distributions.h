#pragma once

/// Random tensors from a generator. Each takes its words in TensorFlow's order, and so gives
/// TensorFlow's numbers.

#include <cstdint>

#include <sluice/registry.h>

#include "kernels/random/philox.h"

namespace sluice {

/// The blocks set aside for each element. Few are used, but rejection has no firm bound.
inline constexpr std::uint64_t blocks_per_element = 256;

/// How an op draws. Its own arguments are its first inputs, or for the bounds of integers its last.
struct Distribution {
  Shape (*shape)(const KernelCall& call);
  Tensor (*draw)(const KernelCall& call, Philox random, DType dtype, Shape shape);
  ShapeRule shape_rule;

  Tensor operator()(const KernelCall& call, Philox random, DType dtype) const {
    return draw(call, random, dtype, shape(call));
  }
};

/// These take a shape. Floats lie in [0, 1), and integers have all their bits random.
Distribution uniform_distribution();
Distribution normal_distribution();
/// Within two standard deviations.
Distribution truncated_normal_distribution();
/// Takes a shape, and at the end the least integer and one past the greatest.
Distribution bounded_distribution();
/// Takes a row of logits for each example, and how many classes to draw for each.
Distribution multinomial_distribution();
/// Takes a tensor, whose rows it shuffles.
Distribution permutation_distribution();

/// Whether the first input is the result's shape, or that of the samples for each parameter.
enum class ShapeOf : std::uint8_t { result, samples };
/// These take a shape, and at the end a tensor of parameters: alphas, or rates.
Distribution gamma_distribution(ShapeOf given);
Distribution poisson_distribution(ShapeOf given);

}  // namespace sluice

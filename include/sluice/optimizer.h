#pragma once

/// Optimisers, which add a step of training to a graph as standard ops.

#include <string>
#include <vector>

#include <sluice/gradients.h>

namespace sluice {

struct Optimizer {
  /// As in TensorFlow 1's optimisers of these names.
  enum class Method { sgd, momentum, adam };

  Method method = Method::adam;
  double learning_rate = 1e-3;
  /// For Method::momentum.
  double momentum = 0.9;
  /// For Method::adam.
  double beta1 = 0.9, beta2 = 0.999, epsilon = 1e-8;
  /// If it is positive, the gradients are scaled down together, so that their norm is at most this.
  double clip_norm = 0;
  /// What the names of the new nodes and variables start with.
  std::string name = "optimizer";
};

struct OptimizerOps {
  /// Run this once, after the variables have their values. It sets the optimiser's own to zero.
  const Node& initializer;
  /// Each run of this takes one step. A loss that is fetched with it is that before the step.
  const Node& update;
};

/// Adds a step that lowers the sum of the loss by changing variables, which are given as handles or
/// references. Those on which the loss does not depend are left alone. Throws Error if that is all
/// of them, or if a setting is out of range.
OptimizerOps minimize(Value loss, const std::vector<Value>& variables,
                      const Optimizer& optimizer = {}, const GradientOptions& options = {});

}  // namespace sluice

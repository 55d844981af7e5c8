#pragma once

#include <concepts>
#include <functional>
#include <utility>
#include <vector>

#include <sluice/graph.h>

namespace sluice {

/// A gradient for each input or output of a node. An empty Value stands for none.
using Gradients = std::vector<Value>;

/// Builds the gradients of a node's inputs from those of its outputs (a vector-Jacobian product).
///
/// It is made from a function of the Node and either the Gradients of all its outputs, some of
/// which may be empty, or the one Value for its only output. Inputs past the end of the result get
/// no gradient.
///
/// A rule only adds ops. It may use the node's inputs and outputs freely, even inside a loop:
/// Sluice saves them for each iteration, and drops any ops that turn out not to be needed. It also
/// serves forward mode, if the ops that it applies to the gradients have rules themselves.
class GradientRule {
 public:
  template <std::invocable<const Node&, const Gradients&> F>
  requires(!std::same_as<F, GradientRule>) GradientRule(F build) : build_(std::move(build)) {}
  template <std::invocable<const Node&, Value> F>
  GradientRule(F build) : GradientRule(for_one_output(std::move(build))) {}

  /// The rule of an op through which no gradient passes, such as Floor.
  static GradientRule none() { return {}; }
  bool is_none() const { return !build_; }

  Gradients operator()(const Node& node, const Gradients& outputs) const {
    return build_ ? build_(node, outputs) : Gradients();
  }

 private:
  GradientRule() = default;
  static GradientRule for_one_output(std::function<Gradients(const Node&, Value)> build);

  std::function<Gradients(const Node&, const Gradients&)> build_;
};

}  // namespace sluice

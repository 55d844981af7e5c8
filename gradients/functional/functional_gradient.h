#pragma once

#include <string>

#include "gradients/sweep.h"

namespace sluice {

/// An If, Case, While or call, as the sweep finds it.
struct FunctionalOp {
  const Node& node;
  /// Those of the frame around it.
  Tape& tape;
  Guard guard;
  /// The name for its gradient.
  std::string name;
  /// The gradients of its outputs, of which some may be empty.
  Gradients incoming;
  /// Which of its arguments have gradients.
  Mask active;
  /// That of each argument's gradient.
  std::vector<GradientLayout> layouts;
  /// For each argument, a running sum to which its gradient is to be added, or an empty Value.
  Gradients running_sums;
};

/// Adds an op of the same kind that computes the gradient of each input, and returns those.
///
/// The forward op gains an output for each value that it must save. It then calls new copies of its
/// functions, so other callers of the old ones see no change.
Gradients functional_gradient(Differentiation& context, const FunctionalOp& op);

/// Its two halves: for a While, and for the rest. They give a gradient for each argument.
Gradients while_gradient(Differentiation& context, const FunctionalOp& op);
Gradients branch_gradient(Differentiation& context, const FunctionalOp& op);

/// The arguments on which the outputs that have gradients depend.
Mask needed_args(Differentiation& context, const FunctionalOp& op);
/// The outputs of a backward op from port `first` on, as the gradients of the chosen arguments.
Gradients spread_outputs(const Node& backward, int first, const Mask& chosen);

}  // namespace sluice

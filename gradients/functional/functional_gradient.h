#pragma once

#include <string>

#include "gradients/sweep/sweep.h"

namespace sluice {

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

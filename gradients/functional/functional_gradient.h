#pragma once

#include "gradients/sweep/sweep.h"

namespace sluice {

Gradients while_gradient(Differentiation& context, const FunctionalOp& op);
Gradients branch_gradient(Differentiation& context, const FunctionalOp& op);

/// Adds an op of the same kind that computes the gradient of each argument, and returns those.
///
/// The forward op gains an output for each value that it must save. It then calls new copies of its
/// functions, so other callers of the old ones see no change.
inline Gradients functional_gradient(Differentiation& context, const FunctionalOp& op) {
  return role_of(op.node) == Role::while_ ? while_gradient(context, op)
                                          : branch_gradient(context, op);
}

}  // namespace sluice

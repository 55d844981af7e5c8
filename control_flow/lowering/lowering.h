#pragma once

#include "core/graph/function.h"

namespace sluice {

/// What becomes of the gradient that a functional op declares. A run has no use for it.
enum class DeclaredGradients { dropped, kept };

/// The same function with every If, Case, While and call replaced by v1 nodes, and pruned. Ops that
/// call recursive functions stay. The result will join `owner`, whose library holds the callees.
///
/// Nodes outside functions keep their names, and those from a function are named after its caller.
/// Shapes are inferred afresh from those of the arguments. Throws Error past the limits of nesting
/// and size, or if a function does not fit its caller.
Function lowered(const Function& function, Graph& owner,
                 DeclaredGradients gradients = DeclaredGradients::dropped);

}  // namespace sluice

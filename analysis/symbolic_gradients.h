#pragma once

#include <sluice/graph.h>

namespace sluice {

/// Makes each SymbolicGradient node, in a graph and its functions, a call of its function's
/// derivative, which is added to the library. Where that cannot be built, the node is left as it
/// is, with a warning.
void expand_symbolic_gradients(Graph& graph);

}  // namespace sluice

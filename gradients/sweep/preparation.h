#pragma once

#include <sluice/nest.h>

namespace sluice {

/// Rewrites, in place, those ancestors of the targets that the sweep cannot take as they are. Every
/// value keeps its results.
///
/// TensorArrays become lists; a ref is read by a node of its own, so that the gradient sees the
/// very value that the forward pass did; and what a loop computes on its way out moves after it.
void prepare_for_sweep(Graph& graph, const Values& targets);

/// Makes lists of the TensorArrays in the functions that a graph calls, under the functions' own
/// names. This comes before any analysis, which would miss a value that passes through an array.
void rewrite_arrays_in_functions(Graph& graph);

}  // namespace sluice

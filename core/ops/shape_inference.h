#pragma once

#include <sluice/graph.h>

namespace sluice {

/// All that is known of a value that has one type or the other.
ValueType generalize(const ValueType& a, const ValueType& b);

/// Works out afresh what is known of the shapes of the nodes from id `first` on, round loops and
/// through functions. Arguments keep the types that they have. A node whose inputs do not fit it is
/// at fault only if it runs, so here it just has unknown shapes.
void infer_shapes(Graph& graph, int first = 0);

}  // namespace sluice

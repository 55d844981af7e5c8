#pragma once

#include <sluice/graph.h>

namespace sluice {

/// The join of two types: what is known of a value that may have either.
ValueType generalize(const ValueType& a, const ValueType& b);

/// Infers the output shapes of the nodes from id `first` on, through loops and functions. Function
/// arguments keep their types. A node whose shape rule throws gets unknown shapes, since bad inputs
/// are an error only if the node runs.
void infer_shapes(Graph& graph, int first = 0);

}  // namespace sluice

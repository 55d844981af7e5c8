#pragma once

#include <vector>

#include <sluice/graph.h>

namespace sluice::testing {

/// The type of each value that the gradients of a graph's outermost loops save in every iteration.
inline std::vector<DType> saved_types(const Graph& graph) {
  std::vector<DType> types;
  for (const Node* node : graph.nodes()) {
    if (node->op() == "EmptyTensorList") types.push_back(node->attr<DType>("element_dtype"));
  }
  return types;
}

}  // namespace sluice::testing

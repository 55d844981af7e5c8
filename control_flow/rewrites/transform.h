#pragma once

/// What the transforms share that make one graph from another. They work on a Function, whose
/// effects are the nodes to keep.

#include <string>
#include <unordered_map>
#include <vector>

#include "core/graph/function.h"
#include "core/graph/names.h"

namespace sluice {

/// Copies a function's nodes into `graph`, under their own names unless they are `renamed`, and
/// drops the functions that it then has no use for.
void fill_with_body(Graph& graph, const Function& function,
                    const std::unordered_map<const Node*, std::string>& renamed = {});

}  // namespace sluice

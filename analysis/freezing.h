#pragma once

#include <vector>

#include <sluice/graph.h>
#include <sluice/state.h>

namespace sluice {

/// As freeze(), but a variable that `roots` may write is not an error. It stays a variable, and
/// gets its value as an initial value.
Graph freeze_unwritten(const Graph& graph, const State& variables, std::vector<const Node*> roots);

}  // namespace sluice

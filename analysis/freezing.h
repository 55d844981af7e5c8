#pragma once

#include <vector>

#include <sluice/graph.h>
#include <sluice/state.h>

namespace sluice {

/// As freeze(), but a variable that `roots` may write is not an error. It stays a variable, and
/// gets its value as an initial value.
Graph freeze_unwritten(const Graph& graph, const State& variables, std::vector<const Node*> roots);

/// Gives each table its entries, as freezing does. A variable that functions only read stays one,
/// but is read once, and they are passed its value. TensorFlow 2 forgets what a handle holds when
/// it loads a function, and then gives it no gradient in nested loops, or fails.
Graph with_values_passed(const Graph& graph, const State& variables);

}  // namespace sluice

#pragma once

/// What to tell the user of a run that needs ops which are not registered.

#include <functional>
#include <span>
#include <vector>

#include <sluice/graph.h>

namespace sluice {

/// Throws one Error that lists each such op in a graph, or in a function that it may call. Its fix
/// names what `feeds_to_add` gives.
void expect_known_ops(const Graph& graph, const std::function<std::vector<Value>()>& feeds_to_add);

/// The values that a run would also have to be fed, so that it needed none of those ops. There are
/// none if a fetch or a target itself cannot do without one.
std::vector<Value> feeds_past_missing_ops(const Graph& graph, std::span<const Value> feeds,
                                          std::span<const Value> fetches,
                                          std::span<const Node* const> targets);

}  // namespace sluice

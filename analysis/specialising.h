#pragma once

/// Removes the branches whose predicates follow from given constants, in either form.

#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include <sluice/graph.h>

namespace sluice {

/// Edits a graph in place, given the names of the Const nodes whose values are final. A decided v1
/// branch is bypassed, and a decided If or Case becomes a call of its branch. A function that is
/// passed such a value is replaced by a copy that has been folded likewise.
///
/// Returns the nodes that can no longer run, which are the caller's to prune; or nothing, if no
/// branch was decided.
std::optional<std::unordered_set<const Node*>> specialise(
    Graph& graph, const std::vector<std::string>& constants);

}  // namespace sluice

#pragma once

#include <span>
#include <utility>
#include <vector>

#include <sluice/graph.h>

namespace sluice {

/// Pairs nodes of two graphs by their names. Names that are equal pair nodes of any op. Raising
/// puts a node under the scopes of its function, so "rnn/while/add" also pairs with a node of the
/// same op that is named "rnn/while/body/add", and "add" with "grow/body/add".
std::vector<std::pair<const Node*, const Node*>> find_namesakes(
    std::span<const Node* const> first, std::span<const Node* const> second);

}  // namespace sluice

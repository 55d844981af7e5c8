#pragma once

#include <cstddef>
#include <string>

#include <sluice/graph.h>

namespace sluice {

/// The same graph, but each If, Case, While and call has its own copy of its functions, so that a
/// node's name says which call it is in. The copies' nodes and frames are named as lowering would
/// name them, as in "grow/body/times", and each result comes from an Identity of its own. Recursive
/// calls are left as they are. Throws Error as expect_fits_page() does.
Graph with_a_function_per_call(const Graph& graph);

/// "cond" or "body", "else" or "then", or "case_2", for one of callees_of(); empty for a call.
std::string callee_label(const Node& caller, int index);

/// Throws Error if a page cannot hold that many nodes.
void expect_fits_page(std::size_t node_count);

}  // namespace sluice

#pragma once

#include <optional>
#include <vector>

#include <sluice/summary.h>

namespace sluice {

/// The outline that summarize() reports: a graph's loops, branches and calls, in both forms, as one
/// tree. A branch is one entry here, whereas Guards and raising's RegionTree tell its sides apart.
struct Regions {
  /// As in Summary.
  std::vector<Region> tree;
  std::optional<Error> fault;
  /// By id, whether a node's tokens go to the root frame, outside every branch.
  std::vector<bool> is_outermost;
};

Regions find_regions(const Graph& graph);

}  // namespace sluice

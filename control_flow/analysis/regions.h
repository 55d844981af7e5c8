#pragma once

#include <optional>
#include <vector>

#include <sluice/summary.h>

namespace sluice {

/// A graph's loops and branches, in both forms, as one tree.
struct Regions {
  /// As in Summary.
  std::vector<Region> tree;
  std::optional<Error> fault;
  /// By id, whether a node's tokens go to the root frame, outside every branch.
  std::vector<bool> is_outermost;
};

Regions find_regions(const Graph& graph);

}  // namespace sluice

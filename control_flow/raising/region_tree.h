#pragma once

#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "control_flow/analysis/guards.h"

namespace sluice {

/// One side of one branch, within the branches around it. Regions are known by number.
struct BranchRegion {
  static constexpr int outside = 0;

  int parent = -1;
  /// The op that tests the predicate, and the side that leads here.
  int fork = -1;
  Condition condition = {};
  /// The regions from the outermost branch down to this one; none for the outside.
  std::vector<int> path = {};
};

/// How the branches of a function nest. Regions are added as they are asked for.
///
/// Guards cannot serve here: a Guard is a set of conditions, but Ifs nest in some order. A region
/// has the order in which the Switches were passed, which is how the graph's author nested them.
class RegionTree {
 public:
  /// Adds the op that tests a predicate in a region, and returns its number.
  using AddFork = std::function<int(int region, int predicate)>;

  RegionTree(const Guards& guards, AddFork add_fork)
      : guards_(guards), add_fork_(std::move(add_fork)) {}

  const std::vector<BranchRegion>& regions() const { return regions_; }
  const BranchRegion& operator[](int region) const { return regions_[region]; }

  /// The region within `region` where a condition holds too.
  int with(int region, Condition condition);
  /// A region where the conditions of both hold.
  int both(int a, int b);
  /// The region of the same conditions, but for the one on `predicate`.
  int without(int region, int predicate);

 private:
  int add_sides(int region, int predicate);

  const Guards& guards_;
  AddFork add_fork_;
  std::vector<BranchRegion> regions_ = std::vector<BranchRegion>(1);
  /// By region and predicate, the region of side 0. Those of the other sides follow it.
  std::map<std::pair<int, int>, int> first_sides_;
};

}  // namespace sluice

#include "control_flow/raising/region_tree.h"

#include <algorithm>

namespace sluice {

int RegionTree::add_sides(int region, int predicate) {
  const int fork = add_fork_(region, predicate);
  const auto first = static_cast<int>(regions_.size());
  for (int side = 0; side < guards_.predicate(predicate).sides; ++side) {
    regions_.push_back({region, fork, {predicate, side}, regions_[region].path});
    regions_.back().path.push_back(first + side);
  }
  return first;
}

int RegionTree::with(int region, Condition condition) {
  const std::pair key(region, condition.predicate);
  auto known = first_sides_.find(key);
  if (known == first_sides_.end()) {
    const auto has_condition = [&](int outer) { return regions_[outer].condition == condition; };
    if (std::ranges::any_of(regions_[region].path, has_condition)) return region;
    known = first_sides_.emplace(key, add_sides(region, condition.predicate)).first;
  }
  return known->second + condition.side;
}

int RegionTree::both(int a, int b) {
  if (regions_[a].path.size() < regions_[b].path.size()) std::swap(a, b);
  if (b == BranchRegion::outside || regions_[a].path[regions_[b].path.size() - 1] == b) return a;
  for (const int outer : std::vector(regions_[b].path)) a = with(a, regions_[outer].condition);
  return a;
}

int RegionTree::without(int region, int predicate) {
  if (regions_[region].condition.predicate == predicate) return regions_[region].parent;
  int result = BranchRegion::outside;
  for (const int outer : std::vector(regions_[region].path)) {
    const Condition condition = regions_[outer].condition;
    if (condition.predicate != predicate) result = with(result, condition);
  }
  return result;
}

}  // namespace sluice

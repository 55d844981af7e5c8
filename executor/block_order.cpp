#include "executor/block_order.h"

#include <set>

namespace sluice {

BlockOrder::BlockOrder(const Guards& guards) : guards_(guards), ranks_(guards.size()) {
  // A guard is numbered after its parent, so sizes add up backwards and ranks are dealt forwards.
  const auto parent_of = [&](int guard) { return static_cast<int>(guards.parent(Guard{guard})); };
  std::vector<int> sizes(guards.size(), 1);
  for (int guard = guards.size() - 1; guard > 0; --guard) sizes[parent_of(guard)] += sizes[guard];
  for (int guard = 1; guard < guards.size(); ++guard) {
    int& next_free = ranks_[parent_of(guard)].last;
    ranks_[guard] = {next_free, next_free + 1};
    next_free += sizes[guard];
  }
}

std::vector<int> BlockOrder::sort(std::span<const Item> items, const Needs& needs) const {
  std::vector<int> missing(items.size());
  std::vector<std::vector<int>> followers(items.size());
  for (const auto& [later, earlier] : needs) {
    ++missing[later];
    followers[earlier].push_back(later);
  }
  std::vector<int> free;
  std::set<std::pair<int, int>> ready;  // By the rank of the guard, and then by index.
  const auto release = [&](int item) {
    if (items[item].is_free) return free.push_back(item);
    ready.emplace(ranks_of(items[item].guard).first, item);
  };
  for (int item = 0; item < std::ssize(items); ++item) {
    if (missing[item] == 0) release(item);
  }

  std::vector<int> order;
  const auto take = [&](int item) {
    order.push_back(item);
    for (const int follower : followers[item]) {
      if (--missing[follower] == 0) release(follower);
    }
  };
  for (Guard block = Guard::always; !free.empty() || !ready.empty();) {
    if (!free.empty()) {
      const int item = free.back();
      free.pop_back();
      take(item);
      continue;
    }
    // Stay within the block for as long as anything there is ready, outermost work first.
    const auto next = ready.lower_bound({ranks_of(block).first, 0});
    if (next == ready.end() || next->first >= ranks_of(block).last) {
      block = guards_.parent(block);
      continue;
    }
    const int item = ready.extract(next).value().second;
    block = items[item].guard;
    take(item);
  }
  return order;
}

}  // namespace sluice

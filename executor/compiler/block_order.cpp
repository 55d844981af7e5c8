#include "executor/compiler/block_order.h"

#include <optional>
#include <set>
#include <tuple>

namespace sluice {
namespace {

/// The items whose dependencies have all been placed, by the rank of their guard and then priority.
class ReadyItems {
 public:
  explicit ReadyItems(std::span<const BlockOrder::Item> items) : items_(items) {}

  bool is_empty() const { return all_.empty(); }

  void add(int item, int rank) {
    // A longer delay would keep the inputs of more items alive at once.
    constexpr int fusion_delay = 64;
    const int priority =
        items_[item].is_invariant ? 0 : item + (items_[item].is_fusable ? fusion_delay : 1);
    all_.emplace(rank, priority, item);
    if (items_[item].is_fusable) fusable_.emplace(rank, priority, item);
  }

  /// The next item whose rank is in [first, last), if there is one.
  std::optional<int> take(int first, int last) {
    const auto next = all_.lower_bound({first, 0, 0});
    if (next == all_.end() || std::get<0>(*next) >= last) return std::nullopt;
    const auto fusable = fusable_.lower_bound({first, 0, 0});
    const bool follows =
        was_fusable_ && fusable != fusable_.end() && std::get<0>(*fusable) == first;
    const Key key = follows ? *fusable : *next;
    all_.erase(key);
    was_fusable_ = fusable_.erase(key) > 0;
    return std::get<2>(key);
  }

 private:
  using Key = std::tuple<int, int, int>;  // Rank, priority and item.

  std::span<const BlockOrder::Item> items_;
  std::set<Key> all_, fusable_;
  bool was_fusable_ = false;
};

}  // namespace

BlockOrder::BlockOrder(const Guards& guards) : guards_(guards), ranks_(guards.size()) {
  // A guard is numbered after its parent, so sum the sizes backwards and assign ranks forwards.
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
  std::vector<int> empty;
  ReadyItems ready(items);
  const auto release = [&](int item) {
    if (items[item].is_empty) return empty.push_back(item);
    ready.add(item, ranks_of(items[item].guard).first);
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
  for (Guard block = Guard::always; !empty.empty() || !ready.is_empty();) {
    if (!empty.empty()) {
      const int item = empty.back();
      empty.pop_back();
      take(item);
      continue;
    }
    // Stay within the block for as long as anything there is ready, outermost work first.
    const std::optional<int> item = ready.take(ranks_of(block).first, ranks_of(block).last);
    block = item ? items[*item].guard : guards_.parent(block);
    if (item) take(*item);
  }
  return order;
}

}  // namespace sluice

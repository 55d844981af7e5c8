#include "executor/compiler/block_order.h"

#include <optional>
#include <set>
#include <tuple>

namespace sluice {
namespace {

/// The items that need nothing more, by the rank of their guard and then in their turn.
class ReadyItems {
 public:
  explicit ReadyItems(std::span<const BlockOrder::Item> items) : items_(items) {}

  bool is_empty() const { return all_.empty(); }

  void add(int item, int rank) {
    // A longer wait would keep the inputs of more items alive at once.
    constexpr int patience = 64;
    const int turn = items_[item].is_early ? 0 : item + (items_[item].is_gregarious ? patience : 1);
    all_.emplace(rank, turn, item);
    if (items_[item].is_gregarious) gregarious_.emplace(rank, turn, item);
  }

  /// The next item whose rank is in [first, last), if there is one.
  std::optional<int> take(int first, int last) {
    const auto next = all_.lower_bound({first, 0, 0});
    if (next == all_.end() || std::get<0>(*next) >= last) return std::nullopt;
    const auto companion = gregarious_.lower_bound({first, 0, 0});
    const bool follows =
        was_gregarious_ && companion != gregarious_.end() && std::get<0>(*companion) == first;
    const Key key = follows ? *companion : *next;
    all_.erase(key);
    was_gregarious_ = gregarious_.erase(key) > 0;
    return std::get<2>(key);
  }

 private:
  using Key = std::tuple<int, int, int>;  // Rank, turn and item.

  std::span<const BlockOrder::Item> items_;
  std::set<Key> all_, gregarious_;
  bool was_gregarious_ = false;
};

}  // namespace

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
  ReadyItems ready(items);
  const auto release = [&](int item) {
    if (items[item].is_free) return free.push_back(item);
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
  for (Guard block = Guard::always; !free.empty() || !ready.is_empty();) {
    if (!free.empty()) {
      const int item = free.back();
      free.pop_back();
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

#include "executor/baseline/block_order.h"

#include <optional>
#include <set>
#include <tuple>

namespace sluice {
namespace {

/// Counts, for each item, the earlier ones that are yet to be placed.
class Countdown {
 public:
  Countdown(std::size_t count, const Needs& needs) : missing_(count), followers_(count) {
    for (const auto& [later, earlier] : needs) {
      ++missing_[later];
      followers_[earlier].push_back(later);
    }
  }

  bool is_met(int item) const { return missing_[item] == 0; }
  /// Calls met(item) for each that was waiting only for this one.
  template <class F>
  void place(int earlier, F met) {
    for (const int follower : followers_[earlier]) {
      if (--missing_[follower] == 0) met(follower);
    }
  }

 private:
  std::vector<int> missing_;
  std::vector<std::vector<int>> followers_;
};

/// The items whose needs are met, by the rank of their guard, and then the invariant ones first.
class ReadyItems {
 public:
  using Key = std::tuple<int, bool, int>;

  bool is_empty() const { return willing_.empty() && reluctant_.empty(); }
  void add(const Key& key, bool has_wishes) { (has_wishes ? reluctant_ : willing_).insert(key); }
  void grant_wishes(const Key& key) { willing_.insert(reluctant_.extract(key)); }

  /// The next item whose rank is in [first, last), if there is one.
  std::optional<int> take(int first, int last) {
    for (std::set<Key>* items : {&willing_, &reluctant_}) {
      const auto next = items->lower_bound({first, false, 0});
      if (next != items->end() && std::get<0>(*next) < last)
        return std::get<2>(items->extract(next).value());
    }
    return std::nullopt;
  }

 private:
  std::set<Key> willing_, reluctant_;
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

std::vector<int> BlockOrder::sort(std::span<const Item> items, const Needs& needs,
                                  const Needs& wishes) const {
  Countdown needed(items.size(), needs);
  Countdown wished(items.size(), wishes);
  std::vector<int> empty;
  ReadyItems ready;
  const auto key_of = [&](int item) {
    return ReadyItems::Key{ranks_of(items[item].guard).first, !items[item].is_invariant, item};
  };
  const auto release = [&](int item) {
    items[item].is_empty ? empty.push_back(item) : ready.add(key_of(item), !wished.is_met(item));
  };
  for (int item = 0; item < std::ssize(items); ++item) {
    if (needed.is_met(item)) release(item);
  }

  std::vector<int> order;
  const auto take = [&](int item) {
    order.push_back(item);
    wished.place(item, [&](int follower) { ready.grant_wishes(key_of(follower)); });
    needed.place(item, release);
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

#pragma once

#include <span>
#include <vector>

#include "control_flow/analysis/guards.h"
#include "core/support/digraph.h"

namespace sluice {

/// A list scheduler that keeps the steps of each guard together, so that one jump can skip a
/// whole branch. It picks ready items by priority, which Boost.Graph's topological sort cannot.
class BlockOrder {
 public:
  struct Item {
    Guard guard = Guard::always;
    /// It has no step, and so is taken as soon as it can be, whatever its guard.
    bool is_empty = false;
    /// It is loop-invariant, and so comes before the others of its guard.
    bool is_invariant = false;
  };

  explicit BlockOrder(const Guards& guards);

  /// The items' indices, each after those that it needs, and otherwise with few changes of guard.
  /// `wishes` are needs that are met only where that costs no such change.
  std::vector<int> sort(std::span<const Item> items, const Needs& needs, const Needs& wishes) const;

 private:
  /// The preorder numbers of a guard and of those nested in it: [first, last).
  struct Ranks {
    int first = 0, last = 1;
  };

  const Ranks& ranks_of(Guard guard) const { return ranks_[static_cast<int>(guard)]; }

  const Guards& guards_;
  std::vector<Ranks> ranks_;
};

}  // namespace sluice

#pragma once

#include <span>
#include <vector>

#include "control_flow/analysis/guards.h"
#include "core/support/digraph.h"

namespace sluice {

/// Orders work so that what shares a guard stands together, and one jump can skip all of a branch.
class BlockOrder {
 public:
  struct Item {
    Guard guard = Guard::always;
    /// It makes no instruction, and so is taken as soon as it can be, whatever its guard.
    bool is_free = false;
    /// It comes before the others of its guard.
    bool is_early = false;
    /// It is best next to others of its kind, and so waits a little for them.
    bool is_gregarious = false;
  };

  explicit BlockOrder(const Guards& guards);

  /// The items' indices, each after those that it needs, and otherwise with few changes of guard.
  std::vector<int> sort(std::span<const Item> items, const Needs& needs) const;

 private:
  /// A guard and those inside it have the consecutive ranks [first, last).
  struct Ranks {
    int first = 0, last = 1;
  };

  const Ranks& ranks_of(Guard guard) const { return ranks_[static_cast<int>(guard)]; }

  const Guards& guards_;
  std::vector<Ranks> ranks_;
};

}  // namespace sluice

#pragma once

#include <cstdint>

#include "kernels/support/arguments.h"
#include "kernels/support/shapes.h"

namespace sluice {

/// Which range of numbers each element of a tensor is quantised to: one for all, or one for each
/// position along an axis.
class ChannelRanges {
 public:
  /// An axis of -1 means one range. Throws Error unless the bounds have an element for each.
  ChannelRanges(const Tensor& input, std::int64_t axis, const Tensor& lows, const Tensor& highs)
      : ChannelRanges(input, axis) {
    if (lows.size() != count_ || highs.size() != count_) {
      throw error("{} needs {} ranges, but their ends are {} and {}", describe(input), count_,
                  describe(lows), describe(highs));
    }
  }
  ChannelRanges(const Tensor& input, std::int64_t axis) : size_(input.size()), run_(size_) {
    if (axis == -1) return;
    const auto along = static_cast<int>(checked_index(axis, input.rank(), "the axis"));
    count_ = input.shape()[along];
    run_ = count_in(input.shape(), along + 1);
  }

  std::int64_t count() const { return count_; }

  /// Calls visit(range, first element, end) for each run of elements that have one range.
  template <class F>
  void for_each_run(F visit) const {
    for (std::int64_t first = 0, range = 0; first < size_; first += run_) {
      visit(range, first, first + run_);
      if (++range == count_) range = 0;
    }
  }

  /// Likewise, calls visit(range, element).
  template <class F>
  void for_each(F visit) const {
    for_each_run([&](std::int64_t range, std::int64_t first, std::int64_t last) {
      for (std::int64_t i = first; i < last; ++i) visit(range, i);
    });
  }

 private:
  std::int64_t size_, run_, count_ = 1;
};

}  // namespace sluice

#pragma once

#include <bitset>
#include <span>

#include <sluice/executor.h>

namespace sluice {

/// The optimisations that are turned on.
class Optimizations {
 public:
  explicit Optimizations(std::span<const Optimization> without) {
    for (const Optimization optimization : without) is_off_.set(static_cast<int>(optimization));
  }

  bool has(Optimization optimization) const { return !is_off_[static_cast<int>(optimization)]; }

 private:
  std::bitset<32> is_off_;
};

}  // namespace sluice

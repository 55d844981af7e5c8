#include "executor/compiler/passes.h"

#include <algorithm>

namespace sluice {

void optimize(Listing& listing, std::span<const Optimization> without) {
  const auto wants = [&](Optimization pass) { return std::ranges::count(without, pass) == 0; };
  if (wants(Optimization::packing) && wants(Optimization::hoisting)) {
    pack_invariant_matrices(listing);
  }
  if (wants(Optimization::accumulation)) accumulate_products(listing);
  if (wants(Optimization::fusion)) fuse_elementwise_calls(listing);
  if (wants(Optimization::hoisting)) hoist_invariants(listing);
}

}  // namespace sluice

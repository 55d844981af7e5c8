#pragma once

/// Seeded delays in the kernels, which shuffle the order of firings and spread them over threads.

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <thread>

#include <sluice/registry.h>

#include "random_dice.h"

namespace sluice::testing {

/// From nothing to several times what makes a kernel costly, by spinning or by losing the core.
inline void dawdle(Dice dice) {
  const std::chrono::microseconds time(dice.one_in(3) ? dice.below(40) : dice.below(3));
  const auto end = std::chrono::steady_clock::now() + time;
  if (dice.one_in(16)) std::this_thread::sleep_until(end);
  while (std::chrono::steady_clock::now() < end) continue;
}

/// The standard ops, of whose nodes one in three dawdles before each firing.
inline OpRegistry ops_with_delays(int seed) {
  static const OpRegistry standard = standard_ops();
  OpRegistry ops;
  const auto firings = std::make_shared<std::atomic<unsigned>>(seed * 1'000'000);
  for (const std::string& name : standard.names()) {
    if (ops.find(name) != nullptr) continue;
    OpDef op = *standard.find(name);
    op.kernel = [seed, firings, make = op.kernel](const Node& node) -> Kernel {
      if (!Dice(seed * 100'000 + node.id()).one_in(3)) return make(node);
      return [firings, kernel = make(node)](KernelCall& call) {
        // Relaxed, so that the count orders nothing, and hides no race from ThreadSanitizer.
        dawdle(Dice(firings->fetch_add(1, std::memory_order_relaxed)));
        kernel(call);
      };
    };
    ops.add(std::move(op));
  }
  return ops;
}

}  // namespace sluice::testing

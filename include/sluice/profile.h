#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <string>

namespace sluice {

/// Where the time of some runs went; see RunOptions::profile. Times on different threads add up,
/// and each includes some 20 ns for reading the clock.
struct Profile {
  struct Op {
    std::int64_t calls = 0;
    std::chrono::duration<double> time = {};
  };
  struct Frame {
    /// The iterations that each schedule made. That in which a loop ends counts too.
    std::int64_t sequential_iterations = 0;
    std::int64_t dataflow_iterations = 0;
    /// That of its own ops, without the frames inside it.
    std::chrono::duration<double> time = {};
  };

  /// By type. Names in brackets are the executor's own: "(fused)", "(scalars and jumps)".
  std::map<std::string, Op, std::less<>> ops;
  /// By name; "" is what lies outside all loops.
  std::map<std::string, Frame, std::less<>> frames;
};

}  // namespace sluice

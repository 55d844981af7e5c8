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
    /// How many iterations each schedule ran, counting the last test of the condition as one.
    std::int64_t sequential_iterations = 0;
    std::int64_t dataflow_iterations = 0;
    /// The time in its own ops, not counting nested frames.
    std::chrono::duration<double> time = {};
    /// How many of the sequential ones ran as compiled code. A loop that has been compiled as part
    /// of the loop around it counts only as part of that.
    std::int64_t compiled_iterations = 0;
  };

  /// By op type. Names in parentheses are work of the executor, such as "(compiled)", which is all
  /// the ops that compiled code does for itself.
  std::map<std::string, Op, std::less<>> ops;
  /// By name; "" is what lies outside all loops.
  std::map<std::string, Frame, std::less<>> frames;
};

}  // namespace sluice

#pragma once

/// The cost model with which the automatic schedule chooses between the interpreter and dataflow.

#include <optional>
#include <vector>

#include "executor/runtime/executable_graph.h"

namespace sluice {

/// Estimates, from the measured costs of a frame's operations, whether running them in parallel
/// would pay for the overhead of tokens.
class OverlapModel {
 public:
  /// The model of a frame; nothing if no costs could make dataflow the quicker.
  static std::optional<OverlapModel> of(const ExecutableGraph& graph, int frame);

  bool favours_dataflow(int threads) const;

 private:
  /// A node or a loop within the frame. Parts come after those that they need.
  struct Part {
    const Operation* operation = nullptr;
    /// Whether it is on a chain of dependencies that each iteration must wait for.
    bool is_serial = false;
    /// The parts before it on such chains.
    std::vector<int> needs = {};
  };

  std::vector<Part> parts_;
  bool is_loop_ = false;
};

/// Decides which iterations the interpreter times. It times the first of every 64th instance of a
/// frame, and goes on while the times favour dataflow. One such iteration is not enough to change
/// over, since it may have been cold or interrupted.
class OverlapSampler {
 public:
  /// Called once for each instance of the frame.
  bool is_due() { return instances_++ % interval == 0 || votes_ > 0; }
  /// Records a timed iteration, and tells whether enough in a row have favoured dataflow.
  bool vote(bool favours_dataflow) {
    votes_ = favours_dataflow ? (votes_ + 1) % quorum : 0;
    return favours_dataflow && votes_ == 0;
  }

 private:
  static constexpr unsigned interval = 64;
  static constexpr int quorum = 2;

  unsigned instances_ = 0;
  int votes_ = 0;
};

}  // namespace sluice

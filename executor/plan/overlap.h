#pragma once

/// What the automatic schedule goes by.

#include <optional>
#include <vector>

#include "executor/runtime/operation.h"

namespace sluice {

class Plan;

/// Estimates, from the measured costs of a frame's operations, what running them at once would
/// gain.
class OverlapModel {
 public:
  /// The model of a frame; nothing if no costs could make dataflow the quicker.
  static std::optional<OverlapModel> of(const Plan& plan, int frame);

  bool favours_dataflow(int threads) const;

 private:
  /// A node or a loop within the frame. Parts come after those that they need.
  struct Part {
    const Operation* operation = nullptr;
    /// Whether it is on a chain that each pass through the frame must wait for.
    bool is_serial = false;
    /// The parts before it on such chains.
    std::vector<int> needs = {};
  };

  std::vector<Part> parts_;
  bool is_loop_ = false;
};

/// Decides which passes through a frame are timed, and when they have made their case.
class Probe {
 public:
  /// Called once for each instance of the frame.
  bool is_due() { return instances_++ % interval == 0 || votes_ > 0; }
  /// Takes what a timed pass showed, and tells whether to time the next.
  bool record(bool favours_dataflow) {
    votes_ = favours_dataflow ? votes_ + 1 : 0;
    return favours_dataflow;
  }
  /// Tells whether it is time to change to dataflow, and if so starts counting afresh.
  bool take_verdict() {
    if (votes_ < quorum) return false;
    votes_ = 0;
    return true;
  }

 private:
  static constexpr unsigned interval = 64;
  static constexpr int quorum = 2;

  unsigned instances_ = 0;
  int votes_ = 0;
};

}  // namespace sluice

#pragma once

/// The cost model with which the automatic schedule chooses between sequential and dataflow.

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

  /// It has to beat the sum of the costs, and the sequential schedule's pace: that in the baseline,
  /// or in compiled code if there is some.
  bool favours_dataflow(int threads, Cost::Time baseline_pace,
                        std::optional<Cost::Time> compiled_pace) const;
  /// Tells whether much of the time is in ops that compiled code does for itself.
  bool may_gain_from_compiling() const;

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

}  // namespace sluice

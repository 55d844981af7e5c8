#pragma once

#include <memory>
#include <string>
#include <vector>

#include "gradients/v1/loop_state.h"

namespace sluice {

/// The state of one reverse sweep over a graph or a function: a LoopState for each v1 loop that a
/// gradient has come to.
class GradientStateManager {
 public:
  /// `root` is the tape of what lies outside the loops.
  GradientStateManager(Tape& root, std::string prefix)
      : root_(root), prefix_(std::move(prefix)), loops_(root.structure().frames().size()) {}

  /// Makes the state of a loop, whose parent must have its own. Throws Error if the frame is not a
  /// while loop.
  LoopState& enter_loop(int frame);
  /// The state of a loop that has been entered.
  LoopState& loop(int frame) { return *loops_[frame]; }
  Tape& tape(int frame) { return frame == Frame::root ? root_ : loop(frame); }

  /// Completes every backward loop, once the sweep is over.
  void post_process();

 private:
  Tape& root_;
  std::string prefix_;
  std::vector<std::unique_ptr<LoopState>> loops_;
};

}  // namespace sluice

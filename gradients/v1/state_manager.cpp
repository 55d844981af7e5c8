#include "gradients/v1/state_manager.h"

#include "core/support/errors.h"

namespace sluice {

LoopState& GradientStateManager::enter_loop(int frame) {
  const Structure& structure = root_.structure();
  if (!structure.loop(frame)) {
    throw error("a gradient comes to frame '{}', which is not a while loop",
                structure.frames()[frame].name)
        .with_fix(
            "put its NextIterations on one side of one predicate, and its Exits on the other");
  }
  Tape& outer = tape(structure.frames()[frame].parent);
  return *(loops_[frame] = std::make_unique<LoopState>(outer, frame, prefix_));
}

void GradientStateManager::post_process() {
  for (const std::unique_ptr<LoopState>& state : loops_) {
    if (state) state->post_process();
  }
}

}  // namespace sluice

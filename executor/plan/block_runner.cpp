#include "executor/plan/block_runner.h"

#include "core/support/errors.h"

namespace sluice {

BlockRunner::BlockRunner(const ExecutableGraph& graph, LoopBlock block, Optimizations optimizations)
    : block_(std::move(block)),
      frame_(graph.frames()[block_.frame].name),
      calls_(list_calls(graph, block_)),
      program_(assemble(calls_, graph.structure().guards())),
      variants_({graph, Frame::root, calls_, {}}, optimizations) {
  operation_.kernel = [this](KernelCall& call) { run(call); };
}

std::string BlockRunner::listing() const {
  return variants_.listing(fmt::format("A block of frame '{}'", escape_controls(frame_)));
}

void BlockRunner::run(KernelCall& call) {
  Run context = Run::of(call).in_block_of(frame_);
  // A runner that fails is not given back, since its slots are in no known state.
  std::unique_ptr<TieredRunner> runner = runners_.take();
  if (!runner) runner = std::make_unique<TieredRunner>(program_, variants_);
  runner->start(call, context);
  runner->finish(call);
  runners_.give_back(std::move(runner));
}

}  // namespace sluice

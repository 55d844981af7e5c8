#pragma once

#include "executor/plan/tiers.h"
#include "executor/runtime/blocks.h"
#include "executor/runtime/pool.h"

namespace sluice {

/// Runs a LoopBlock as the sequential schedule runs a root frame: in the baseline until it proves
/// hot, and then compiled. Several iterations may use it at once.
class BlockRunner {
 public:
  BlockRunner(const ExecutableGraph& graph, LoopBlock block, Optimizations optimizations);
  BlockRunner(const BlockRunner&) = delete;
  BlockRunner& operator=(const BlockRunner&) = delete;

  const LoopBlock& block() const { return block_; }
  const Operation& operation() const { return operation_; }
  std::string listing() const;

 private:
  void run(KernelCall& call);

  const LoopBlock block_;
  const std::string_view frame_;
  const CallList calls_;
  const Program program_;
  Variants variants_;
  Pool<TieredRunner> runners_;
  Operation operation_;
};

}  // namespace sluice

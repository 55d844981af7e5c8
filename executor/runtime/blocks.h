#pragma once

/// When a loop runs on tokens, so that its iterations overlap or wait for messages, a *block* of
/// its nodes can still fire as one, and so be compiled.
///
/// A block waits for all its inputs and then gives all its outputs. That must change nothing but
/// the time, so its nodes are live together, and no path leaves it and comes back. Nor may it cost
/// any overlap, so it lies either on one of the loop's recurrences or on none.

#include <vector>

#include "executor/runtime/executable_graph.h"

namespace sluice {

struct LoopBlock {
  int frame = Frame::root;
  /// In topological order.
  std::vector<const Node*> nodes = {};
  /// What it needs from outside, each just once.
  std::vector<Value> inputs = {};
  std::vector<const Node*> control_inputs = {};
  /// All the outputs of each node that is used outside.
  std::vector<Value> outputs = {};
};

/// The frame must be a Loop, or a task's part of one. Costly nodes that have been measured, and
/// that could run side by side within one iteration, are left out.
std::vector<LoopBlock> find_blocks(const ExecutableGraph& graph, int frame);

}  // namespace sluice

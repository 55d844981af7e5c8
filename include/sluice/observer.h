#pragma once

#include <chrono>
#include <span>

#include <sluice/error.h>
#include <sluice/graph.h>

namespace sluice {

/// A node firing once. A tensor without a value stands for a dead token, or for an input that a
/// Merge did not wait for.
struct Firing {
  /// A node of the graph as it is run: pruned, and lowered to v1.
  const Node& node;
  const Tag& tag;
  bool is_dead;
  std::span<const Tensor> inputs;
  std::span<const Tensor> outputs;
  std::chrono::steady_clock::time_point start, end;
  /// Which of the run's threads it was on, from 0.
  int worker;
};

/// A node's outputs on their way to its consumers in one iteration.
struct Sending {
  const Node& node;
  /// The iteration to which they go.
  const Tag& tag;
  /// Whether the tokens on its control edges are dead.
  bool is_dead;
  std::span<const Tensor> outputs;
};

/// Watches a run. Its hooks are called one at a time, but on any of the run's threads, and their
/// arguments are good only until they return. A hook that throws fails the run.
///
/// An observed run is not optimised, and on one thread its order is always the same. A function
/// that runs as a call has nodes of its own, whose tags go on from the caller's with a frame that
/// is named after the calling node.
class Observer {
 public:
  virtual ~Observer() = default;

  /// A run is starting. `graph` is what it runs: pruned, lowered to v1, and with an `_Arg` node for
  /// each feed. It and its nodes last until the run ends.
  virtual void run_began(const Graph& /*graph*/, std::span<const Value> /*fetches*/) {}
  /// An iteration of a loop has been opened. The tag ends with that iteration.
  virtual void iteration_began(const Tag& /*tag*/) {}
  /// Nothing more can happen in an iteration.
  virtual void iteration_ended(const Tag& /*tag*/) {}
  /// A node has fired. None of its consumers has yet.
  virtual void node_fired(const Firing& /*firing*/) {}
  /// A node's tokens are going along its edges. That follows its firing at once, but a loop
  /// constant is sent to each iteration as that opens, a NextIteration may have to wait for room or
  /// be dropped, and a dead Exit is sent only if its loop ends without a live one.
  virtual void tokens_sent(const Sending& /*sending*/) {}
};

}  // namespace sluice

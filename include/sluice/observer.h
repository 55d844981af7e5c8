#pragma once

#include <chrono>
#include <span>

#include <sluice/error.h>
#include <sluice/graph.h>

namespace sluice {

/// One firing of a node. An empty Tensor is a dead token, or an input that a Merge did not wait
/// for.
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

/// Watches a run. The hooks are never called concurrently, but may be called on any of the run's
/// threads. Their arguments are valid only during the call. A hook that throws fails the run.
///
/// An observed run is not optimised, and on one thread its order is deterministic. A slow hook
/// delays all tokens, but no kernel whose inputs have arrived. In a function that runs as a strict
/// call, a tag is the caller's tag followed by a frame named after the calling node; and no token
/// moves outside the function until it returns.
class Observer {
 public:
  virtual ~Observer() = default;

  /// A run is starting. `graph` is what it runs: pruned, lowered to v1, and with an `_Arg` node for
  /// each feed. It and its nodes last until the run ends.
  virtual void run_began(const Graph& /*graph*/, std::span<const Value> /*fetches*/) {}
  /// An iteration of a loop has been opened. The tag ends with that iteration.
  virtual void iteration_began(const Tag& /*tag*/) {}
  /// An iteration has finished, and no more of its nodes will fire.
  virtual void iteration_ended(const Tag& /*tag*/) {}
  /// A node has fired. None of its consumers has yet.
  virtual void node_fired(const Firing& /*firing*/) {}
  /// A node's tokens are being delivered. This usually follows node_fired() at once, with three
  /// exceptions. A loop constant is sent to each iteration as that opens. A NextIteration waits for
  /// `parallel_iterations`, and is dropped if dead. A dead Exit is sent only when its loop ends
  /// without a live one.
  virtual void tokens_sent(const Sending& /*sending*/) {}
};

}  // namespace sluice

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

/// Watches a run. Its hooks are called one at a time, but on any of the run's threads, and their
/// arguments are good only until they return. A hook that throws fails the run.
class Observer {
 public:
  virtual ~Observer() = default;

  /// An iteration of a loop has been opened. The tag ends with that iteration.
  virtual void iteration_began(const Tag& /*tag*/) {}
  /// Nothing more can happen in an iteration.
  virtual void iteration_ended(const Tag& /*tag*/) {}
  /// A node has fired. None of its consumers has yet.
  virtual void node_fired(const Firing& /*firing*/) {}
};

}  // namespace sluice

#pragma once

/// A record of the order in which a reverse sweep builds a gradient, for the viewer's lesson on it.

#include <cstddef>
#include <cstdint>
#include <vector>

#include <sluice/gradients.h>
#include <sluice/nest.h>

namespace sluice {

/// One piece of a gradient. v1/loop_state.h explains those of a loop.
struct ConstructionStep {
  enum class Kind : std::uint8_t {
    forward,  ///< The graph as the sweep finds it.
    seed,
    sum,     ///< Of the gradients from a node's consumers.
    rule,    ///< The gradient of an ordinary op.
    branch,  ///< That of a branch's Merge.
    forward_counter,
    backward_counter,
    b_switch,  ///< With its back edge open, and its entry in the switch map.
    history,
    back_edge,    ///< A b_switch is closed with the gradient that came through the body.
    running_sum,  ///< A b_acc is opened early, for a loop constant that the body slices.
    b_acc,
    zeros,  ///< Post-processing closes a b_switch.
    result,
  };

  Kind kind;
  /// The forward node that it is for, and the most important of the nodes that it adds or changes.
  /// Either may be null.
  const Node* subject = nullptr;
  const Node* made = nullptr;
  /// The ids of the nodes that it adds.
  std::vector<int> added = {};
};

/// Gives each new node of a graph to the step that made it.
class ConstructionLog {
 public:
  /// A log that records nothing.
  ConstructionLog() = default;
  explicit ConstructionLog(const Graph& graph) : graph_(&graph) {}

  /// Ends a step, which has added all the nodes that no step has yet. One that interrupts another
  /// gives the size that the graph had when it began. A step that added none is left out.
  void note(ConstructionStep step, std::size_t first_id = 0);
  const std::vector<ConstructionStep>& steps() const { return steps_; }

 private:
  const Graph* graph_ = nullptr;
  std::size_t seen_ = 0;
  /// The ids below `seen_` that no step has, in order.
  std::vector<int> unclaimed_;
  std::vector<ConstructionStep> steps_;
};

/// As gradients(), and notes each step in `log`, which must be that of the targets' graph.
Gradients logged_gradients(ConstructionLog& log, const Values& targets, const Values& sources,
                           const GradientOptions& options);

}  // namespace sluice

#pragma once

#include <sluice/training.h>

namespace sluice {

/// A copy of a session's graph, with a loss and a step that lowers it.
class Objective {
 public:
  /// Throws Error if the loss needs labels, and those of the examples do not fit the output.
  Objective(const Session& session, const Examples& examples, const TrainingOptions& options);

  const Graph& graph() const { return graph_; }
  /// A float64 scalar.
  Value loss() const { return loss_; }
  const OptimizerOps& step() const { return step_; }
  /// The value that the array of that name feeds.
  Value input(const std::string& name) const;

 private:
  Value add_loss(const Examples& examples, const TrainingOptions& options);

  const Session& session_;
  Graph graph_;
  Value labels_, loss_;
  OptimizerOps step_;
};

}  // namespace sluice

#pragma once

/// The parts of compare() that the viewer also needs, to record the same runs.

#include <string>
#include <vector>

#include <sluice/compare.h>

namespace sluice {

/// What one column runs: a graph with the gradients added, pruned to what the run needs.
struct Subject {
  const RunSpec& spec;
  Graph graph;
  std::vector<Name> fetches;
};

/// Adds the gradients to `graph`, which is that of `spec` or a conversion of it.
Subject subject_of(const RunSpec& spec, Graph&& graph);
/// These names, and all that a run uses besides its fetches.
std::vector<Name> names_with(std::vector<Name> names, const RunSpec& spec);
/// The variables with which each trial starts, once the initialisers have run.
State state_before_trials(const RunSpec& spec, const Executor& executor, RunOptions options);

struct Difference {
  double largest = 0;
  /// How the tensor fails to agree; empty if it does agree.
  std::string fault = {};
};

Difference difference_between(const Tensor& found, const Tensor& expected,
                              const CompareOptions& options);

}  // namespace sluice

#pragma once

/// Runs the two forms of a graph, or two graphs, side by side.

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include <sluice/executor.h>

namespace sluice {

/// A run to be compared. The graph and the state must outlive the comparison.
struct RunSpec {
  const Graph& graph;
  std::vector<Feed> feeds = {};
  std::vector<Name> fetches = {};
  std::vector<Name> targets = {};
  /// Nodes that run first, in order and without feeds.
  std::vector<Name> initialisers = {};
  /// If these are given, the gradients of `of` with respect to each of `wrt` are compared too. Each
  /// column builds them in its own form.
  std::optional<Name> of = {};
  std::vector<Name> wrt = {};
  /// The variables with which every run starts. They are not changed.
  const State* state = nullptr;
  /// Further trials, each with a tensor for every one of `feeds`, and each from that same state.
  std::vector<std::vector<Tensor>> more_trials = {};
};

struct CompareOptions {
  /// A float x agrees with the first column's y if |x - y| <= atol + rtol |y|, or if both are NaN.
  /// Other elements must be equal.
  double rtol = 1e-4;
  double atol = 1e-6;
  /// `calls` is not used when the forms are compared.
  ExecutorOptions executor = {};
  /// The limits of each run. Its state and its observer are not used.
  RunOptions run = {};
};

/// What compare() found. It converts to true if all the columns agree, and prints as a table
/// that ends with a verdict.
struct Comparison {
  /// One way to compute the tensors.
  struct Column {
    std::string title;
    /// The size of the pruned graph. The nodes include those in functions.
    std::size_t nodes = 0, functions = 0;
    /// How many times a loop was started, and how many times one tested its condition.
    std::int64_t frames = 0, iterations = 0;
    /// How many nodes fired live, and dead. These and the next two fields are counted in the
    /// dataflow schedule.
    std::int64_t live_tokens = 0, dead_tokens = 0;
    /// The most iterations of one loop that were open at once.
    std::int64_t most_in_flight = 0;
    /// The values pushed on a list or a stack, or put in an optional, as gradients do to save them.
    std::int64_t stored_values = 0;
    /// See Executor::peak_memory().
    std::size_t peak_memory = 0;
    /// The median time of a run, once it has been planned.
    double seconds = 0;
    /// For each tensor, the largest absolute difference from the first column, in any trial. It is
    /// infinite if the types or shapes differ, or if only one of the two columns has the variable.
    std::vector<double> differences = {};
    /// The sides of branches and the bodies of loops that no trial entered, and so that were not
    /// compared: "the false side of 'Less'". Branches that run as strict calls are not watched.
    std::vector<std::string> never_entered = {};
  };

  /// The fetches; the gradients, as in "d loss / d x"; and then the variables that any column's run
  /// changed, as in "variable w".
  std::vector<std::string> tensors;
  std::vector<Column> columns;
  /// Describes the first tensor that differs, if any does.
  std::optional<std::string> disagreement;
  /// The trial in which it does: 0 for `feeds`, and from 1 for `more_trials`.
  std::size_t differing_trial = 0;

  explicit operator bool() const { return !disagreement; }
};

std::string to_string(const Comparison& comparison);
std::ostream& operator<<(std::ostream& out, const Comparison& comparison);

/// Converts a graph to both forms, and runs them on the same feeds. The three columns are the v1
/// form, the functional form lowered to v1, and the functional form run as strict calls. Throws
/// Error if a conversion, a gradient or a run fails, or if there is nothing to compare.
Comparison compare(const RunSpec& run, const CompareOptions& options = {});

/// Compares two graphs without converting them. Their tensors are paired by position, and named as
/// in the first. The columns are "first" and "second".
Comparison compare(const RunSpec& first, const RunSpec& second, const CompareOptions& options = {});

}  // namespace sluice

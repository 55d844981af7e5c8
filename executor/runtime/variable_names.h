#pragma once

#include <mutex>
#include <set>
#include <string>

#include "core/objects/variable.h"

namespace sluice {

/// The names of a graph's variables, against which those given to State::set are checked. Several
/// threads may use it at once.
class VariableNames {
 public:
  /// The graph must outlive this.
  explicit VariableNames(const Graph& graph) : graph_(graph) {}

  /// Warns of each variable that State::set has created, and that neither the graph nor its
  /// functions have. Each is checked only once.
  void check(const State& state) {
    if (VariableTable::has_unchecked_names(state)) warn_of_unknown_names(VariableTable::of(state));
  }

 private:
  void warn_of_unknown_names(VariableTable& table);
  void add_names_in(const Graph& graph);

  const Graph& graph_;
  std::once_flag names_found_;
  std::set<std::string> names_;
};

}  // namespace sluice

#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/tensor.h>

namespace sluice {

namespace detail {
class VariableTable;
}

/// The values of a graph's variables, by name. Give each independent stream of runs its own State.
///
/// A variable's name is its shared_name; a reference variable without one uses its node's name. If
/// it has a container, "container/" comes first.
///
/// A State also holds the graph's lookup tables, and the assets of a SavedModel. The methods below
/// do not show them, but copies have them, and Model::checkpoint() saves the tables.
///
/// Copies are copy-on-write, so copying is cheap. A State is thread-safe, even during runs, and
/// each read or write of one variable is atomic.
class State {
 public:
  State();
  State(const State& other);
  State(State&& other) noexcept;
  State& operator=(const State& other);
  State& operator=(State&& other) noexcept;
  ~State();

  /// Tells whether the variable has been given a value.
  bool contains(std::string_view name) const;
  /// A variable's value. Throws Error if it has none.
  Tensor get(std::string_view name) const;
  /// Gives a variable a value, and creates it if need be. If it is new, and the graph of the next
  /// run on this State has no variable of that name, that run prints a warning on standard error.
  void set(std::string_view name, const Tensor& value);
  /// The variables that have values, in order.
  std::vector<std::string> names() const;

 private:
  friend class detail::VariableTable;
  std::unique_ptr<detail::VariableTable> table_;
};

}  // namespace sluice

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

/// The values of a graph's variables, by name. Give each stream of runs a State of its own.
///
/// A variable's name is its shared_name, or else its node's name if it is a reference variable,
/// after "container/" if it has a container. A copy shares the tensors until either side changes
/// one, so it costs nothing per element. It may be read, set and copied during runs; each read and
/// write of one variable is atomic.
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

#pragma once

#include <unordered_map>
#include <vector>

#include "core/graph/function.h"

namespace sluice {

/// A graph together with its functions, each of which has just one caller; see
/// with_a_function_per_call().
class CallTree {
 public:
  explicit CallTree(const Graph& graph);

  /// Those of the graph and of all its functions.
  const std::vector<const Node*>& nodes() const { return nodes_; }
  /// In the order of callees_of(). None for an ordinary node, or for a recursive call.
  const std::vector<const Function*>& callees(const Node& node) const;

  /// Where a value passes into or out of an If, Case, While or call.
  struct Crossing {
    /// Null if the value is neither an argument of a function nor an output of such an op.
    const Node* op = nullptr;
    /// Among the arguments, or the outputs.
    int position = 0;
    bool is_argument = false;

    /// What the op is given for that argument, or for that variable of a While.
    Value passed() const { return args_of(*op)[position]; }
  };
  Crossing crossing_of(Value value) const;

  /// The value that this one is a copy of, through Identity, LoopCond and plain calls.
  Value original(Value value) const;

 private:
  std::vector<const Node*> nodes_;
  std::unordered_map<const Node*, std::vector<const Function*>> callees_;
  std::unordered_map<Value, Crossing> arguments_;
};

}  // namespace sluice

#pragma once

#include <string>
#include <unordered_map>

#include <sluice/gradients.h>

#include "core/graph/function.h"
#include "core/graph/scope.h"
#include "gradients/tape/layout.h"
#include "gradients/tape/tape.h"

namespace sluice {

/// Traces a gradient rule into a scratch graph, on stand-ins for the node's inputs, outputs and
/// gradients, so that rules need not handle control flow.
///
/// While it lives, new ops go to that graph. commit() then copies those that are needed to the
/// backward pass, and recalls from the tape only the forward values that they use.
class RuleTracer {
 public:
  /// What is committed will be live under the guard, with names that start with `name`.
  RuleTracer(Tape& tape, Guard guard, std::string name);

  /// Stand-ins for a forward value; for a forward node, with its inputs; and for a gradient.
  Value forward(Value value);
  const Node& forward(const Node& node);
  Value backward(Value value, const ValueType& type);

  /// The real values of results, of which some may be empty.
  Gradients commit(Gradients results);
  Value commit(Value result) { return commit(Gradients{result})[0]; }

 private:
  bool is_stand_in(Value value) const { return forward_.contains(value) || real_.contains(value); }
  std::vector<const Node*> needed_nodes(const Gradients& results) const;
  Gradients wrap_in_call(Gradients results, const std::vector<const Node*>& needed);
  bool read_measured_items_forwards(const std::vector<const Node*>& needed);
  bool measures_forward_value(const Node& node) const;
  Value real(Value value);
  void transfer(const Node& node);

  Tape& tape_;
  Guard guard_;
  std::string name_;
  Function draft_;
  Scope scope_;
  Scope::Active active_;
  /// For a value of the draft, the forward value that it stands for, or else the backward one.
  std::unordered_map<Value, Value> forward_, real_;
  std::unordered_map<const Node*, const Node*> transferred_;
};

/// What is known of a gradient from its value. A handle may not know its type, but the gradient
/// does.
ValueType type_of_gradient(Value value, Value gradient);

/// The sum of any number of gradients of a forward value, which are live under the guard.
Value sum_of(Tape& tape, Value value, GradientLayout layout, const Values& terms, Guard guard,
             const std::string& name);
/// The sum of none.
inline Value zeros_for(Tape& tape, Value value, GradientLayout layout, Guard guard,
                       const std::string& name) {
  return sum_of(tape, value, layout, {}, guard, name);
}

}  // namespace sluice

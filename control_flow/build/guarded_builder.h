#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>

#include <sluice/nest.h>

#include "control_flow/analysis/guards.h"

namespace sluice {

/// A value that is live exactly when a guard holds.
struct Guarded {
  Value value;
  Guard guard;
};

/// Adds nodes to one frame, each so that it is live exactly under a given guard. It adds the
/// Switches, Merges and pivots that this takes, and reuses them.
///
/// The guards are always those of the forward graph. In a backward frame they are tested on the
/// predicates as they were in the matching forward iteration, so the same branches are taken.
class GuardedBuilder {
 public:
  /// Gives what stands in this frame for a forward predicate.
  using Predicates = std::function<Value(Value)>;
  /// Combines the values that are live under a guard, of which there may be none, into one.
  using Combine = std::function<Value(const Values&, Guard)>;

  /// `base` holds whenever anything runs here, and is added to every guard. The names of the nodes
  /// that test guards start with `prefix`.
  GuardedBuilder(Graph& graph, Guards& guards, std::string prefix,
                 Predicates predicates = std::identity(), Guard base = Guard::always);

  Graph& graph() const { return graph_; }
  Guards& guards() const { return guards_; }
  const std::string& prefix() const { return prefix_; }
  /// The guard as it is here: with the base added.
  Guard local(Guard guard) const { return guards_.both(guard, base_); }

  /// Names a node that is live exactly under a guard. Every frame but the root needs one for its
  /// base; those of other guards are made as they are needed.
  void set_pivot(Guard guard, const Node& pivot) { pivots_[local(guard)] = &pivot; }
  /// Records when a value is live. That is known already of those that were added here.
  Value note(Value value, Guard guard);
  std::optional<Guard> guard_of(Value value) const;

  /// Adds a node, whose inputs must all be live under the guard, and perhaps at other times too.
  const Node& add(NodeSpec spec, Guard guard);
  const Node& copy(const Node& original, std::string name, Values inputs, Guard guard);
  Value constant(const Tensor& value, std::string name, Guard guard);
  /// The same value, live only under the guard.
  Value tied(Value value, Guard guard);

  /// Passes a value through a Switch for each condition that `to` has and its guard lacks.
  Value switch_into(Guarded value, Guard to);
  /// The reverse, for any number of values: a Merge for each condition that `to` lacks.
  Value merge_out(const std::vector<Guarded>& values, Guard to, const std::string& name,
                  const Combine& combine);
  /// Takes a value into a branch, changes it there, and brings it out again.
  Value update(Guarded state, Guard guard, const std::string& name,
               const std::function<Value(Value)>& change);

 private:
  /// A guard taken apart: its last condition that some other guard lacks, and the rest.
  struct Fork {
    Condition condition;
    Guard rest;
  };
  std::optional<Fork> last_fork(Guard guard, Guard other) const;

  const Node* pivot(Guard guard);
  const Node* pivot_unless_tied(const Values& inputs, Guard guard);
  const Node& note(const Node& node, Guard guard);
  Value selector(int predicate, Guard guard);
  Value route(Value value, Fork fork);

  Graph& graph_;
  Guards& guards_;
  std::string prefix_;
  Predicates predicates_;
  Guard base_;
  std::unordered_map<Value, Guard> live_under_;
  std::map<Guard, const Node*> pivots_;
  std::map<std::pair<int, Guard>, Value> selectors_;
  std::unordered_map<Value, std::unordered_map<Value, const Node*>> switches_;
};

}  // namespace sluice

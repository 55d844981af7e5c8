#pragma once

/// Computes forward values a second time, somewhere else: a loop's trips from a snapshot, or a
/// whole computation for each column of a Jacobian.

#include <functional>
#include <unordered_set>
#include <vector>

#include "control_flow/analysis/structure.h"
#include "control_flow/build/guarded_builder.h"
#include "core/edit/copier.h"

namespace sluice {

/// Marks, by id, the nodes that must not run twice: those that have an effect, read a variable or
/// draw random numbers; the functional ops that hold one; and the Exits of the frames that do.
std::vector<bool> mark_unrepeatable(const Graph& graph, const Frames& frames);

/// The part of one frame that computes some values from others, which are *given*. A loop inside
/// the frame is repeated as a whole or not at all.
///
/// The frame's own control edges are left out, since what they waited for is over. Each copy is
/// tied to its guard instead.
class Replay {
 public:
  /// The replay will run only where `base` holds, and so has no Switches for that.
  Replay(const Graph& graph, Structure& structure, int frame, Guard base);

  /// Takes in what a value of the frame needs, back to those that are given.
  void require(Value value, const std::function<bool(Value)>& is_given);
  const Values& given() const { return given_; }

  /// A copy of the replay, in the body of a function.
  class Copy {
   public:
    /// `given` has a value of that body for each of the replay's. They must always be live.
    Copy(const Replay& replay, Graph& body, const Values& given);
    Copy(const Copy&) = delete;
    Copy& operator=(const Copy&) = delete;

    /// The copy of a value that was required. It is live under the same guard.
    Value operator()(Value original) const { return copier_(original); }
    GuardedBuilder& builder() { return builder_; }

   private:
    void copy(const Node& node);
    void copy_switch(const Node& node);
    void copy_merge(const Node& node);

    const Replay& replay_;
    const Structure& structure_;
    Copier copier_;
    GuardedBuilder builder_;
  };

 private:
  bool is_dead(Value value) const;
  bool is_decided(int predicate) const;
  Value selector_of(const Node& switch_node) const;
  bool must_be_given(Value value) const;
  void take_in(const Node& node, Values& pending);
  void require_predicates(Guard guard, Values& pending) const;

  const Graph& graph_;
  Structure& structure_;
  int frame_;
  Guard base_;
  Values given_;
  std::unordered_set<Value> given_set_;
  std::vector<bool> is_repeated_;  // By node id.
};

}  // namespace sluice

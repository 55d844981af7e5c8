#pragma once

/// A function without frames, as steps that each know which branches they are in. There are no
/// Switches or pivots left: a step takes its inputs from wherever they are made.

#include <compare>
#include <vector>

#include "control_flow/raising/raising.h"

namespace sluice {

/// One output of a step.
struct StepOutput {
  int step = -1;
  int port = 0;

  friend auto operator<=>(const StepOutput&, const StepOutput&) = default;
};

/// A nest of branches: a guard, with its conditions in the order in which they are tested.
struct Place {
  static constexpr int outside = 0;

  /// The innermost branch.
  int fork = -1;
  int side = 0;
  /// The places from the outermost branch to this one; none for the outside.
  std::vector<int> trail = {};
};

struct RaisingStep {
  enum class Kind {
    node,  ///< A copy of the node.
    fork,  ///< The test of a predicate, which is its input. The node is a Switch on it.
    join,  ///< The node is a Merge, and the step has an input for each side of its fork.
    name,  ///< Passes on its input, if it has one, under the name of the node.
    wait,  ///< Stands for all that it waits for.
  };

  Kind kind = Kind::node;
  const Node* node = nullptr;
  int place = Place::outside;
  std::vector<StepOutput> inputs = {};
  /// The steps that must be over first. They may be in any place, and need not run.
  std::vector<int> waits = {};
  int joined_fork = -1;
};

struct Steps {
  /// Each comes after those that it needs.
  std::vector<RaisingStep> all;
  std::vector<Place> places;
  std::vector<StepOutput> results;
  /// What the function must wait for.
  std::vector<int> effects;

  /// Calls visit(int) for each step that must come before `step`.
  template <class F>
  void for_each_need(const RaisingStep& step, F visit) const {
    for (const StepOutput input : step.inputs) visit(input.step);
    for (const int wait : step.waits) visit(wait);
    if (step.place != Place::outside) visit(places[step.place].fork);
    if (step.kind == RaisingStep::Kind::join) visit(step.joined_fork);
  }
};

/// See without_branches().
Steps steps_of(const Function& function, const IsNamed& is_named);

}  // namespace sluice

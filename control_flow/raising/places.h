#pragma once

#include <map>
#include <utility>
#include <vector>

#include "control_flow/raising/steps.h"

namespace sluice {

/// Makes the places of a function's steps, and the forks that lead to them.
///
/// A Guard is a set, but Ifs nest in some order. A place takes that in which the Switches were
/// passed, which is the order in which the graph's author nested them.
class Places {
 public:
  Places(Steps& steps, const Guards& guards) : steps_(steps), guards_(guards) {
    steps_.places.resize(1);
  }

  /// Says what the forks on a predicate are to test. It must be said before there are any.
  void set_predicate(int predicate, StepOutput value) { values_.emplace(predicate, value); }

  /// The innermost condition of a place that is not the outside.
  Condition last(int place) const { return conditions_[place]; }
  /// The place within `place` where a condition holds too.
  int with(int place, Condition condition);
  /// A place where the conditions of both hold.
  int both(int a, int b);
  /// The place of the same conditions, but for that on one predicate.
  int without(int place, int predicate);

 private:
  int add_fork(int place, int predicate);

  Steps& steps_;
  const Guards& guards_;
  std::map<int, StepOutput> values_;
  /// By place and predicate, the place of side 0. Those of the other sides follow it.
  std::map<std::pair<int, int>, int> first_sides_;
  std::vector<Condition> conditions_ = std::vector<Condition>(1);
};

}  // namespace sluice

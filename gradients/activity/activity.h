#pragma once

#include <functional>
#include <map>
#include <string>
#include <tuple>
#include <unordered_set>
#include <vector>

#include <sluice/nest.h>

#include "core/graph/function.h"
#include "gradients/activity/rule_chooser.h"

namespace sluice {

using ValueSet = std::unordered_set<Value>;
/// A choice among a node's inputs or outputs, or a function's arguments or results.
using Mask = std::vector<bool>;

/// Activity analysis: finds the values that depend on a source and on which a target depends, since
/// only those need gradients. It follows values round loops and through functions, but not through
/// integers or bools.
class ActivityAnalysis {
 public:
  enum class Direction { forward, backward };

  /// Tells whether a node leads from its inputs to its outputs. A functional op is asked about only
  /// if its gradient is custom; otherwise the walk goes through its functions.
  using Leads = std::function<bool(const Node&)>;

  ActivityAnalysis(Leads leads, const RuleChooser& rules, const Library& library)
      : leads_(std::move(leads)), rules_(rules), library_(library) {}

  /// The values of one graph that depend on a source.
  ValueSet downstream(const Values& sources);
  /// Those on which a target depends. The stops count as depending on nothing.
  ValueSet upstream(const Values& targets, const ValueSet& stops = {});
  /// Those that are both.
  ValueSet between(const Values& sources, const Values& targets, const ValueSet& stops = {});

  /// For a functional op: going forward, the outputs that depend on the given arguments; going
  /// backward, the arguments on which the given outputs depend.
  Mask across(const Node& node, Direction direction, const Mask& given);

 private:
  class Spread;
  enum class Runs { once, repeatedly };
  Mask across(const FunctionName& name, Direction direction, Runs runs, const Mask& given);

  Leads leads_;
  const RuleChooser& rules_;
  const Library& library_;
  std::map<std::tuple<std::string, Direction, Runs, Mask>, Mask> known_;
};

/// Which of the values are in the set.
Mask mask_of(std::span<const Value> values, const ValueSet& set);
/// Which of them are not empty.
Mask mask_of_present(std::span<const Value> values);
Mask intersection(Mask a, const Mask& b);
Values chosen_by(const Mask& mask, std::span<const Value> values);
/// The reverse: puts the values in the chosen places, and leaves the others empty.
Values spread_over(const Mask& mask, std::span<const Value> values);

}  // namespace sluice

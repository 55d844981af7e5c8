#pragma once

#include <map>
#include <string>
#include <tuple>
#include <unordered_set>
#include <vector>

#include <sluice/gradients.h>
#include <sluice/nest.h>

#include "core/function.h"

namespace sluice {

using ValueSet = std::unordered_set<Value>;
/// A choice among a node's inputs or outputs, or a function's arguments or results.
using Mask = std::vector<bool>;

/// Finds the values between which a gradient can pass: through loops and functions, but not through
/// integers, or ops whose rule is none.
class Influence {
 public:
  enum class Direction { forward, backward };

  Influence(const GradientRules& rules, const Library& library)
      : rules_(rules), library_(library) {}

  /// The values of one graph that depend on a source, and on which a target depends. The stops
  /// count as depending on nothing.
  ValueSet between(const Values& sources, const Values& targets, const ValueSet& stops = {});

  /// For a functional op: going forward, the outputs that depend on the given arguments; going
  /// backward, the arguments on which the given outputs depend.
  Mask across(const Node& node, Direction direction, Mask given);

 private:
  class Spread;
  Mask across(const FunctionName& name, Direction direction, const Mask& given);

  const GradientRules& rules_;
  const Library& library_;
  std::map<std::tuple<std::string, Direction, Mask>, Mask> known_;
};

/// Which of the values are in the set.
Mask mask_of(std::span<const Value> values, const ValueSet& set);

}  // namespace sluice

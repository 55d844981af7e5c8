#pragma once

#include <functional>
#include <map>
#include <string>
#include <tuple>
#include <unordered_set>
#include <vector>

#include <sluice/nest.h>

#include "core/function.h"

namespace sluice {

using ValueSet = std::unordered_set<Value>;
/// A choice among a node's inputs or outputs, or a function's arguments or results.
using Mask = std::vector<bool>;

/// Follows values through loops, functions and a choice of other nodes, but not through integers.
class Influence {
 public:
  enum class Direction { forward, backward };

  /// Tells whether a node, which is not a functional op, leads from its inputs to its outputs.
  using Leads = std::function<bool(const Node&)>;

  Influence(Leads leads, const Library& library) : leads_(std::move(leads)), library_(library) {}

  /// The values of one graph that depend on a source.
  ValueSet downstream(const Values& sources);

  /// Those on which a target depends as well. The stops count as depending on nothing.
  ValueSet between(const Values& sources, const Values& targets, const ValueSet& stops = {});

  /// For a functional op: going forward, the outputs that depend on the given arguments; going
  /// backward, the arguments on which the given outputs depend.
  Mask across(const Node& node, Direction direction, Mask given);

 private:
  class Spread;
  Mask across(const FunctionName& name, Direction direction, const Mask& given);

  Leads leads_;
  const Library& library_;
  std::map<std::tuple<std::string, Direction, Mask>, Mask> known_;
};

/// Which of the values are in the set.
Mask mask_of(std::span<const Value> values, const ValueSet& set);

}  // namespace sluice

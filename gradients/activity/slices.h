#pragma once

/// The gradient of `x[i]` is zeros but for one slice. Building that in each iteration of a loop
/// would cost the whole size of x each time. So a loop constant that is sliced gets a *running
/// sum*, which is threaded through the backward loop and through the branches, calls and loops
/// inside it, and each slice's gradient is added to that in place.

#include <map>
#include <string>

#include "gradients/activity/activity.h"

namespace sluice {

/// Finds the values that are sliced.
class SliceAnalysis {
 public:
  SliceAnalysis(const RuleChooser& rules, const Library& library)
      : rules_(rules), library_(library) {}

  /// Tells whether a node reads a part of its first input, in a way that add_to_slice() can undo.
  bool reads_slice(const Node& node) const;
  /// The value, in the same frame, that gets any gradient of `copy` unchanged.
  Value original(Value copy) const;

  /// The originals in a graph that are sliced: there, or in a loop or function that they enter.
  ValueSet sliced_in(const Graph& graph);
  /// The arguments that a functional op slices. For a While, only invariants count.
  Mask sliced_args(const Node& node);

 private:
  const Mask& sliced_args(const Function& function);

  const RuleChooser& rules_;
  const Library& library_;
  std::map<std::string, Mask> known_;
};

/// Adds dy to the part of `sum` that a node reads.
Value add_to_slice(const Node& reader, Value sum, Value dy);

}  // namespace sluice

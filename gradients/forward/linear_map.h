#pragma once

/// A derivative at one point, as a function that can be called for any number of seeds.

#include <optional>

#include "gradients/forward/forward_sweep.h"

namespace sluice {

struct LinearMap {
  /// It takes a seed for each target or source, and then the captured values.
  FunctionName function;
  /// Values of the graph, which are live under the guard that the map was made for.
  Values captured;

  /// Adds a call of the function to the current scope. `args` stands for `captured` there.
  Values operator()(Values seeds, const Values& args) const;
};

/// Maps gradients of the targets to those of the sources. The graph is extended to save what it
/// needs, so the forward pass runs once. The request's seeds are ignored.
///
/// Both maps may be called only under `guard`, under which all targets and sources must be live.
LinearMap pullback_map(Differentiation& context, TopTape& tape, SweepRequest request, Guard guard);

/// Maps tangents of the sources to those of the targets, by repeating all that lies between them.
/// The tangents have the given types. Throws Error if some of that cannot be repeated.
LinearMap pushforward_map(ForwardMode mode, TopTape& tape, const SweepRequest& request,
                          const std::vector<ValueType>& types, Guard guard);

}  // namespace sluice

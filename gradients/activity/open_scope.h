#pragma once

/// A gradient that is asked for inside a loop body or a branch is that of the body's own nodes.
/// What it captures counts as given, and so does a loop variable's value from the last iteration.

#include "core/graph/scope.h"
#include "gradients/activity/activity.h"

namespace sluice {

/// Marks, by id, the ancestors of the targets that lie in the scope.
std::vector<bool> ancestors_in(const Scope& scope, const Values& targets);

/// Throws Error if a source from outside the scope also reaches the targets by way of another
/// captured value, since that part of its gradient would be missed. The targets are in the scope.
void check_captured_sources(Scope& scope, Values sources, Values targets,
                            ActivityAnalysis& activity);

}  // namespace sluice

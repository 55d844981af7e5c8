#pragma once

/// What both modes do to differentiate the function of an If, Case, While or call.

#include <functional>

#include "gradients/activity/adjoints.h"

namespace sluice {

/// A copy of one of an op's functions, by its position in callees_of(), which is ready for a sweep.
/// It knows all that follows from the types of the op's arguments, in a loop those of every trip.
Function specialised_callee(const Node& op, std::size_t index);

/// Calls `sweep` with the context inside that function. Throws Error if the function calls itself.
Values inside_callee(Differentiation& context, const Node& op, std::size_t index,
                     const std::function<Values()>& sweep);

/// A While's output or, for an invariant, its input: that is better known, and is ready sooner.
Value last_value_of(Value output);

}  // namespace sluice

#pragma once

/// The lists on which loops of either form save a value in each iteration. They are values like any
/// other, so a gradient that uses them can be differentiated again.

#include <string>

#include "control_flow/build/guarded_builder.h"

namespace sluice {

/// An empty list for values of the given type.
Value new_history(GuardedBuilder& builder, const ValueType& type, const std::string& name,
                  Guard guard);

/// The list with one more value.
Value push_history(GuardedBuilder& builder, Value list, Value value, const std::string& name,
                   Guard guard);

/// If a loop variable is a list that gets one more value in each trip, as a history from an earlier
/// gradient does, this gives the push; otherwise null.
const Node* push_between(Value variable, Value next);

struct Popped {
  Value rest, value;
};
Popped pop_history(GuardedBuilder& builder, Value list, const ValueType& type,
                   const std::string& name, Guard guard);

}  // namespace sluice

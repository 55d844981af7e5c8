#pragma once

/// A value from inside a v1 branch may be dead, and so cannot leave a function, enter a loop or be
/// pushed in every trip. Fakes stand for it on the other sides.

#include "control_flow/build/guarded_builder.h"

namespace sluice {

/// Adds a value of the given type, which will never be read.
Value add_fake(GuardedBuilder& builder, const ValueType& type, Guard guard);

/// The value, merged with fakes so that it is live whenever `wanted` holds.
Value live_under(Guard wanted, Guarded value, GuardedBuilder& builder);

}  // namespace sluice

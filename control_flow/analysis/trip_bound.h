#pragma once

/// What a While's functions show of its number of trips.

#include <span>

#include "core/graph/function.h"

namespace sluice {

/// Tells whether a loop variable is an int32 scalar that goes up by one in each trip.
bool is_counter(const Function& body, std::size_t index);

/// The most trips that a loop can make, as an int32 scalar: TensorFlow's `maximum_iterations`.
struct TripBound {
  /// One of the loop's inputs; or, if that is empty, a number, which is -1 if there is no bound.
  Value input = {};
  Tensor number = -1;
};

/// Finds a term `counter < limit` in the condition, where the counter starts from 0 or more and the
/// limit never changes. Scans, maps and loops with `maximum_iterations` all have one.
TripBound trip_bound(const Function& cond, const Function& body, std::span<const Value> inputs);

}  // namespace sluice

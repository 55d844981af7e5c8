#pragma once

/// Validation of composites: while the graph is built if static shapes suffice, and otherwise by an
/// Assert. The Asserts are control inputs of the splits, indices and masks, not of the values, so
/// that values() is the same Value that the composite was given.

#include <string_view>

#include <sluice/nest.h>

namespace sluice::checks {

/// x, once a bool scalar has turned out true. If it is false the run fails, with a tensor of the
/// evidence in place of each " {}" in the problem.
Value only_if(Value holds, Value x, std::string_view problem, const Values& evidence);

/// x, once two integer tensors have turned out the same. They are the evidence.
Value only_if_same(Value found, Value wanted, Value x, std::string_view problem);

/// x, once a tensor has turned out to have no elements. Otherwise its first row is the first
/// evidence.
Value only_if_none(Value offenders, Value x, std::string_view problem, Values evidence = {});

/// Tells which indices are not in [0, limit).
Value is_outside(Value indices, Value limit);

/// The positions at which a bool vector is true.
Value positions_of(Value is_chosen);

/// An int32 or int64 tensor, which must have the given rank, as int64.
Value as_indices(Value x, int rank, std::string_view what);

/// The shape of any number of rows.
PartialShape rows_like(const PartialShape& row);

/// Throws Error if new values are known not to have the shape of the old.
void expect_shape_of(Value old_values, Value values);

/// The placeholder that a value is a checked copy of; or else the value itself.
Value unchecked(Value value);

}  // namespace sluice::checks

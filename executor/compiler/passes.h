#pragma once

/// The passes that make a Listing quicker. The dataflow schedule goes without them, and so is the
/// reference whose bits they must give.

#include <span>

#include <sluice/executor.h>

#include "executor/compiler/frame_ir.h"

namespace sluice {

/// Applies the passes below, in their order, but for those that are left out.
void optimize(Listing& listing, std::span<const Optimization> without);

/// Has a loop pack each matrix by which it multiplies in every iteration.
void pack_invariant_matrices(Listing& listing);

/// Joins a product to the addition that is its only reader.
void accumulate_products(Listing& listing);

/// Joins neighbouring elementwise calls on tensors of one shape.
void fuse_elementwise_calls(Listing& listing);
/// Tells whether that pass can do anything with a node's operation.
bool is_fusable(const Operation& operation);

/// Has each invariant call made in the first iteration that needs it, and in no other. So a loop of
/// no trips, or a branch that is never taken, still computes nothing.
void hoist_invariants(Listing& listing);

}  // namespace sluice

#pragma once

#include <optional>
#include <span>

#include <sluice/executor.h>

#include "executor/compiler/block_order.h"
#include "executor/compiler/frame_ir.h"
#include "executor/interpreter/program.h"
#include "executor/runtime/executable_graph.h"

namespace sluice {

/// Compiles a frame, which must be the root or a Loop, for the sequential schedule. Returns nothing
/// if only dataflow can run it. One `order` serves all the frames of the graph.
std::optional<Program> compile_frame(const ExecutableGraph& graph, int frame,
                                     const BlockOrder& order,
                                     std::span<const Optimization> without);

// Its stages, in order. The dataflow schedule uses none of them, and so is the reference: an
// optimisation must give the same bits as it does.

/// Tells whether build_ir() can translate a frame, which must be the root or a Loop. Above all, its
/// guards must say exactly when each node is live.
bool can_build_ir(const Structure& structure, int frame);
FrameIR build_ir(const ExecutableGraph& graph, int frame, const BlockOrder& order);

/// Packs each loop-invariant right operand of a matrix product into a cache-friendly layout.
void pack_invariant_matrices(FrameIR& ir);

/// Turns `total + matmul(a, b)` into one call that adds the product to `total` in place.
void accumulate_products(FrameIR& ir);

/// Fuses neighbouring elementwise calls on tensors of one shape into a FusedKernel.
void fuse_elementwise_calls(FrameIR& ir);
bool is_fusable(const Operation& operation);

/// Makes each loop-invariant call run only in the first iteration that reaches it. It is not moved
/// before the loop, so a loop of no trips, or a branch that is never taken, still computes nothing.
void hoist_invariants(FrameIR& ir);

/// Generates the interpreter's code: finds each value's last use, computes loop variables in place,
/// and turns guards into jumps. With `list_steps`, pushes and pops of scalars skip their kernels.
Program assemble(FrameIR ir, const Guards& guards, bool list_steps);

}  // namespace sluice

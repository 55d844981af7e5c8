#pragma once

#include <optional>
#include <span>

#include <sluice/executor.h>

#include "executor/compiler/block_order.h"
#include "executor/interpreter/program.h"
#include "executor/runtime/executable_graph.h"

namespace sluice {

/// Compiles a frame, which must be the root or a Loop, for the sequential schedule. Returns nothing
/// if only dataflow can run it. One `order` serves all the frames of the graph.
std::optional<Program> compile_frame(const ExecutableGraph& graph, int frame,
                                     const BlockOrder& order,
                                     std::span<const Optimization> without);

}  // namespace sluice

#pragma once

#include <cstdint>
#include <functional>

#include "executor/dataflow/dataflow_graph.h"

namespace sluice {

/// Runs one instance of a frame on the dataflow schedule; see Plan::run. A loop that the
/// interpreter began goes on from `first_iteration`, with its variables' current values as inputs.
void run_dataflow(const DataflowGraph& graph, int frame, KernelCall& call,
                  std::int64_t first_iteration = 0);

/// Starts the root frame, without blocking. Each call of the result fires all that is ready, and
/// tells whether the frame has ended. If not, `wake` is called when an asynchronous op completes.
std::function<bool()> start_dataflow(const DataflowGraph& graph, KernelCall& call,
                                     std::function<void()> wake);

}  // namespace sluice

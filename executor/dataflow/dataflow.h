#pragma once

/// The ways into the dataflow schedule.

#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "executor/dataflow/dataflow_graph.h"

namespace sluice {

/// Runs one instance of a frame; see Plan::run.
void run_dataflow(const DataflowGraph& graph, int frame, KernelCall& call);

/// Runs a compiled frame from the iteration `first` on. The call's inputs, which lie in `inputs`,
/// are the loop's constants and the current values of its variables.
///
/// It calls goes_on(trips since the last call) at least once if there are any, and on one thread at
/// a time. After a no it finishes the iterations that are open. If the loop has more, it puts their
/// inputs back and returns the number of the next.
std::optional<std::int64_t> continue_in_dataflow(const DataflowGraph& graph, int frame,
                                                 KernelCall& call, std::span<Tensor> inputs,
                                                 std::int64_t first,
                                                 const std::function<bool(std::int64_t)>& goes_on);

/// Starts the root frame, without blocking. Each call of the result fires all that is ready, and
/// tells whether the frame has ended. If not, `wake` is called when an asynchronous op completes.
std::function<bool()> start_dataflow(const DataflowGraph& graph, KernelCall& call,
                                     std::function<void()> wake);

}  // namespace sluice

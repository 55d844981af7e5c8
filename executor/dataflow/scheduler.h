#pragma once

#include <cstdint>
#include <functional>

#include <sluice/registry.h>

namespace sluice {

class Plan;

/// Runs one instance of a frame by passing tagged tokens; see Plan::run. A loop that has already
/// made some iterations goes on from `first_iteration`, with its variables' values as inputs.
void run_dataflow(const Plan& plan, int frame, KernelCall& call, std::int64_t first_iteration = 0);

/// Likewise for the root frame, but a stretch at a time. Each call of the result fires all that it
/// can, and tells whether the frame has ended. If not, `wake` is called when an asynchronous op has
/// answered.
std::function<bool()> start_dataflow(const Plan& plan, KernelCall& call,
                                     std::function<void()> wake);

}  // namespace sluice

#pragma once

#include <cstdint>

#include <sluice/registry.h>

namespace sluice {

class Plan;

/// Runs one instance of a frame by passing tagged tokens; see Plan::run. A loop that has already
/// made some iterations goes on from `first_iteration`, with its variables' values as inputs.
void run_dataflow(const Plan& plan, int frame, KernelCall& call, std::int64_t first_iteration = 0);

}  // namespace sluice

#pragma once

/// The families that make up standard_ops(), each defined in the file of its name.

#include <sluice/registry.h>

namespace sluice {

// Ops that compute.
void add_arithmetic_ops(OpRegistry& ops);

// Ops that move data.

// Ops on variables and containers.

}  // namespace sluice

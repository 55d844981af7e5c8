#pragma once

/// The families that make up standard_ops(), each defined in the file of its name.

#include <sluice/registry.h>

namespace sluice {

// Ops that compute.

// Ops that move data.

// Ops on variables and containers.

}  // namespace sluice

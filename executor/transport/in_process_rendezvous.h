#pragma once

#include <memory>

#include <sluice/distributed.h>

namespace sluice {

/// The rendezvous of one process that runs every task: whatever is sent comes back to it.
std::unique_ptr<Rendezvous> in_process_rendezvous();

}  // namespace sluice

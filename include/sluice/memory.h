#pragma once

#include <cstddef>

namespace sluice {

/// The limit wherever `max_memory` is left at 0: 80% of the memory that this process may use, by
/// the machine, its cgroup and its rlimit.
std::size_t default_memory_limit();

}  // namespace sluice

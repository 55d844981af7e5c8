#pragma once

#include <cstddef>
#include <optional>
#include <string>

namespace sluice {

/// The least memory limit, in bytes, of this process's cgroup and its ancestors, in cgroup v1 or
/// v2. `root` is the folder that holds `proc` and `sys`.
std::optional<std::size_t> cgroup_memory_limit(const std::string& root = "/");

}  // namespace sluice

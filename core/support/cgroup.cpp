#include "core/support/cgroup.h"

#include <algorithm>
#include <fstream>
#include <string_view>

#include <fmt/core.h>

namespace sluice {
namespace {

/// The path of the process's cgroup in the hierarchy of a v1 controller, or in that of v2 if
/// `controller` is empty. Each line of the file is `id:controller,controller:/path`.
std::string own_cgroup(const std::string& root, std::string_view controller) {
  std::ifstream file(root + "/proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string path;
  while (std::getline(file, id, ':') && std::getline(file, controllers, ':') &&
         std::getline(file, path)) {
    const std::string listed = fmt::format(",{},", controllers);
    if (listed.find(fmt::format(",{},", controller)) != std::string::npos) return path;
  }
  return {};
}

}  // namespace

std::optional<std::size_t> cgroup_memory_limit(const std::string& root) {
  struct Hierarchy {
    const char *controller, *limit_file;
  };
  std::optional<std::size_t> least;
  for (const auto [controller, limit_file] :
       {Hierarchy{"", "memory.max"}, Hierarchy{"memory", "memory.limit_in_bytes"}}) {
    // In a container the mount may start below the path's top, so missing folders are passed over.
    for (std::string path = own_cgroup(root, controller) + "/"; !path.empty();) {
      const std::size_t slash = path.rfind('/');
      path.resize(slash == std::string::npos ? 0 : slash);
      std::ifstream file(
          fmt::format("{}/sys/fs/cgroup/{}{}/{}", root, controller, path, limit_file));
      if (std::size_t bytes = 0; file >> bytes) least = std::min(bytes, least.value_or(bytes));
    }
  }
  return least;
}

}  // namespace sluice

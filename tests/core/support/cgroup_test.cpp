#include "core/support/cgroup.h"

#include "scratch.h"

namespace sluice::testing {
namespace {

/// The limit on a machine with that /proc/self/cgroup, and those files in /sys/fs/cgroup; 0 for
/// none.
std::size_t limit_with(const std::string& membership,
                       std::initializer_list<std::pair<std::string, std::string>> files) {
  const Scratch root;
  const auto write = [&](const std::string& name, const std::string& text) {
    std::filesystem::create_directories(root.path(name).parent_path());
    root.write(name, text + "\n");
  };
  write("proc/self/cgroup", membership);
  for (const auto& [name, text] : files) write("sys/fs/cgroup/" + name, text);
  return cgroup_memory_limit(root.path()).value_or(0);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(cgroups)

BOOST_AUTO_TEST_CASE(the_least_limit_on_the_way_up_counts_in_v2) {
  BOOST_TEST(limit_with("0::/jobs/one/step", {{"jobs/memory.max", "500"},
                                              {"jobs/one/memory.max", "700"},
                                              {"jobs/one/step/memory.max", "max"},
                                              {"jobs/two/memory.max", "100"}}) == 500);
  BOOST_TEST(limit_with("0::/jobs", {{"memory.max", "900"}, {"jobs/memory.max", "300"}}) == 300);
  BOOST_TEST(limit_with("0::/jobs", {{"jobs/memory.max", "max"}}) == 0);
}

BOOST_AUTO_TEST_CASE(only_the_memory_controllers_path_counts_in_v1) {
  BOOST_TEST(limit_with("5:cpu:/other\n4:blkio,memory:/jobs/one\n0::/",
                        {{"memory/jobs/memory.limit_in_bytes", "500"},
                         {"memory/jobs/one/memory.limit_in_bytes", "9223372036854771712"},
                         {"memory/other/memory.limit_in_bytes", "100"}}) == 500);
}

BOOST_AUTO_TEST_CASE(a_container_that_mounts_only_its_own_cgroup_has_that_limit) {
  BOOST_TEST(limit_with("4:memory:/docker/abc", {{"memory/memory.limit_in_bytes", "500"}}) == 500);
  BOOST_TEST(limit_with("0::/", {{"memory.max", "500"}}) == 500);
  BOOST_TEST(limit_with("", {{"memory.max", "500"}}) == 500);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing

#include <atomic>
#include <cstdlib>
#include <new>

#include "executor/probes.h"

namespace {
std::atomic<std::int64_t> allocation_count = 0;
}

void* operator new(std::size_t size) {
  ++allocation_count;
  if (void* block = std::malloc(size)) return block;
  throw std::bad_alloc();
}
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t /*size*/) noexcept { std::free(block); }

namespace sluice::testing {

BOOST_AUTO_TEST_CASE(a_steady_nest_of_loops_and_branches_allocates_nothing_in_dataflow) {
  Graph graph = new_graph();
  const Value trips = graph.placeholder<int>("trips", Shape{});
  const auto inner = [](Value i, Value total) {
    return cond(
        equal(i % 2, 0), [&] { return total + i; }, [&] { return total - 1; });
  };
  const Value total = repeat(trips, graph.constant(0),
                             [&](Value /*i*/, Value so_far) { return repeat(20, so_far, inner); });
  for (const int threads : {1, 2}) {
    const PreparedRun run =
        Executor(graph, {threads, Schedule::dataflow}).prepare({trips}, {total});
    const auto allocations_in = [&](int count) {
      const std::int64_t before = allocation_count;
      run({count});
      return allocation_count - before;
    };
    allocations_in(1);
    const std::int64_t to_warm_up = allocations_in(200);
    BOOST_TEST(to_warm_up > 0);
    BOOST_TEST(allocations_in(2000) == to_warm_up);
  }
}

}  // namespace sluice::testing

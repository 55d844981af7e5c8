/// Recursion that would fill a thread's stack.

#include <optional>

#include <pthread.h>

#include <sluice/formats.h>
#include <sluice/registry.h>

#include "ways.h"

namespace sluice::testing {
namespace {

void on_thread_with_stack(std::size_t bytes, std::function<void()> action) {
  const auto start = [](void* given) -> void* {
    (*static_cast<std::function<void()>*>(given))();
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, bytes);
  pthread_t thread{};
  BOOST_REQUIRE(pthread_create(&thread, &attributes, start, &action) == 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

/// The listing of a loop of one trip, in the frame `f#`. It takes `x#`, hands `x%` to its body,
/// takes `y%` back, and gives `y#`.
constexpr std::string_view loop_of_one_trip = R"(
  first# = Const(^x#) {value = true}
  go# = Enter(first#) {frame_name = "f#"}
  in# = Enter(x#) {frame_name = "f#"}
  going# = Merge(go#, stop#)
  value# = Merge(in#, next#)
  cond# = LoopCond(going#)
  route# = Switch(value#, cond#)
  x% = Identity(route#:1)
  no# = Const(^x%) {value = false}
  stop# = NextIteration(no#)
  next# = NextIteration(y%)
  y# = Exit(route#:0)
)";

/// Counts `n` down to 0, by a function that calls itself from inside nine v1 loops.
Graph recursion_through_loops() {
  std::string listing = R"(
n: int32[] = Placeholder()
y: int32 = PartitionedCall(n) {f = @deeper}
function @deeper(i: int32) {
  zero = Const() {value = 0}
  one = Const() {value = 1}
  is_positive = Less(zero, i)
  side = Switch(i, is_positive)
  x0 = Sub(side:1, one)
  y9: int32 = PartitionedCall(x9) {f = @deeper}
  joined = Merge(side:0, y0)
)";
  for (char level = '0'; level < '9'; ++level) {
    for (const char letter : loop_of_one_trip) {
      listing += letter == '#' ? level : letter == '%' ? static_cast<char>(level + 1) : letter;
    }
  }
  return decode_graph(listing + "return (joined)\n}\n", standard_ops());
}

}  // namespace

BOOST_AUTO_TEST_SUITE(nesting)

BOOST_AUTO_TEST_CASE(recursion_through_loops_is_refused_before_it_fills_the_stack) {
  const Graph graph = recursion_through_loops();
  in_every_way([&](const ExecutorOptions& way) {
    const PreparedRun count_down = Executor(graph, way).prepare({"n"}, {"y"});
    std::optional<Error> failure;
    Tensor shallow;
    on_thread_with_stack(1 << 20, [&] {
      try {
        shallow = count_down({3})[0];
        count_down({5000});
      } catch (const Error& thrown) {
        failure = thrown;
      }
    });
    BOOST_TEST(same(shallow, 0));
    BOOST_REQUIRE(failure.has_value());
    BOOST_TEST(failure->problem().find("nest") != std::string::npos, failure->what());
    BOOST_REQUIRE(failure->tag().size() > 18);
    for (int i = 0; i < 18; ++i) BOOST_TEST(failure->tag()[i].frame == "f" + std::to_string(i % 9));
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing

/// Many threads on one executor. Boost.Test's checks are not safe for threads, so they only count.

#include <atomic>
#include <thread>

#include "executor/probes.h"
#include "random_programs.h"

namespace sluice::testing {
namespace {

void on_eight_threads(const std::function<void(int)>& work) {
  std::array<std::jthread, 8> threads;
  for (int index = 0; index < 8; ++index) threads[index] = std::jthread(work, index);
}

enum class Fate { finishes, fails, times_out };

/// Each run adds 1 to every element of "tally" in each of two iterations, and only then meets its
/// fate: "fate" goes to a tap, which may throw, and to a loop, which may be endless.
Graph tallying_graph(const std::function<void(int)>& listener) {
  Graph graph = new_graph(listener);
  const Variable tally(graph, "tally", Tensor::zeros(DType::int32, {16}));
  const Value fate = graph.placeholder<int>("fate", Shape{});
  const Value ones = graph.placeholder<int>("ones", {16});
  const Value tallied = repeat(2, fate, [&](Value /*i*/, Value token) {
    return after({tally.assign_add(ones * ones)}, token);
  });
  const auto [last, held] = while_loop(
      std::tuple{tap(tallied), ones + ones},
      [](Value now, Value /*held*/) { return equal(now, static_cast<int>(Fate::times_out)); },
      [](Value now, Value x) {
        return std::tuple{now * 1, -x};
      },
      {.name = "wait", .form = Form::functional});
  identity(last + sum(held), "result");
  return graph;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(sharing)

BOOST_AUTO_TEST_CASE(runs_on_one_executor_really_overlap) {
  in_every_way([](const ExecutorOptions& way) {
    Meeting meeting(8);
    Graph graph = new_graph([&](int /*i*/) { meeting.attend(); });
    const Value y = tap(graph.placeholder<int>("x"));
    const Executor executor(graph, way);
    std::atomic<int> total = 0;
    on_eight_threads([&](int index) { total += executor.run({{"x", index}}, {y})[0].item<int>(); });
    BOOST_TEST(total == 28);
  });
}

BOOST_AUTO_TEST_CASE(threads_that_plan_and_run_at_once_each_get_their_own_answer) {
  const RandomProgram program = random_program(3, {.depth = 1});
  const auto loss_at = [&](const Executor& executor, int index) {
    std::vector<Feed> feeds = program.feeds;
    feeds[0].value = index / 8.0;
    std::swap(feeds[0], feeds[index % 3]);  // Another order is another plan.
    return executor.run(feeds, {program.loss})[0];
  };
  const Executor alone(program.graph, {.threads = 1});
  std::array<Tensor, 8> expected;
  for (int index = 0; index < 8; ++index) expected[index] = loss_at(alone, index);
  BOOST_TEST_REQUIRE(!identical(expected[0], expected[1]));

  in_every_way([&](const ExecutorOptions& way) {
    const Executor executor(program.graph, way);
    std::atomic<int> right = 0;
    on_eight_threads([&](int index) {
      for (int run = 0; run < 5; ++run) {
        if (identical(loss_at(executor, index), expected[index])) ++right;
      }
    });
    BOOST_TEST(right == 40);
  });
}

BOOST_AUTO_TEST_CASE(ten_thousand_runs_with_failures_and_time_outs_lose_no_update_and_no_memory) {
  for (const Schedule schedule : {Schedule::automatic, Schedule::dataflow}) {
    const int runs = schedule == Schedule::automatic ? 10'000 : 1'000;
    const Graph graph = tallying_graph([](int fate) {
      if (fate == static_cast<int>(Fate::fails)) throw Error("injected");
    });
    // A leak of one tensor in each run that fails would pass this limit.
    const Executor executor(graph, {.threads = 8, .schedule = schedule, .max_memory = 16'384});
    executor.run({}, {}, {"tally/init"});
    const PreparedRun run = executor.prepare({"fate", "ones"}, {"result"});

    // A run may time out before its updates, so one that is meant to adds zeros.
    const auto meets = [&](Fate fate) {
      const bool is_endless = fate == Fate::times_out;
      const Tensor amounts = Tensor::of(std::vector<int>(16, is_endless ? 0 : 1));
      RunOptions options;
      if (is_endless) options.timeout = std::chrono::microseconds(100);
      try {
        return identical(run({static_cast<int>(fate), amounts}, options)[0], 32);
      } catch (const Error& failure) {
        return is_endless ? failure.kind() == Error::Kind::timed_out
                          : fate == Fate::fails && failure.problem() == "injected";
      }
    };
    std::atomic<int> as_fated = 0;
    std::atomic<int> torn_reads = 0;
    on_eight_threads([&](int index) {
      for (int i = index; i < runs; i += 8) {
        if (meets(i % 25 == 0 ? Fate::times_out : i % 5 == 0 ? Fate::fails : Fate::finishes))
          ++as_fated;
        const Tensor tally = State(executor.state()).get("tally");
        if (tally.values<int>().front() != tally.values<int>().back()) ++torn_reads;
      }
    });
    BOOST_TEST(as_fated == runs);
    BOOST_TEST(torn_reads == 0);
    BOOST_TEST(same(executor.state().get("tally"),
                    Tensor::of(std::vector<int>(16, 2 * (runs - runs / 25)))));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing

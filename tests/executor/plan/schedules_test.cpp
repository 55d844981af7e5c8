#include <atomic>
#include <set>
#include <thread>

#include <oneapi/tbb/global_control.h>

#include <sluice/observer.h>
#include <sluice/profile.h>

#include "executor/probes.h"
#include "random_programs.h"

namespace sluice::testing {
namespace {

/// Long enough for any schedule to take a kernel for a costly one.
void be_costly() { std::this_thread::sleep_for(std::chrono::microseconds(200)); }

/// TBB's workers yield many times before they leave an arena that has no more work. On a busy
/// machine that can outlast a whole test, whose own arena then gets none of them. This waits until
/// they end.
void start_with_fresh_workers() {
  tbb::task_scheduler_handle handle{tbb::attach{}};
  BOOST_TEST(tbb::finalize(handle, std::nothrow));
}

/// Follows the iterations of the frame "while", and the firings of its tap.
struct Census : Observer {
  void iteration_began(const Tag& /*tag*/) override { most_open = std::max(most_open, ++open); }
  void iteration_ended(const Tag& tag) override {
    --open;
    ended.push_back(tag.back().iteration);
  }
  void node_fired(const Firing& firing) override {
    if (firing.node.op() != "Tap") return;
    taps.emplace(firing.tag.back().iteration, firing.is_dead ? -1 : firing.outputs[0].item<int>());
  }

  int open = 0, most_open = 0;
  std::vector<std::int64_t> ended;
  std::set<std::pair<std::int64_t, int>> taps;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(schedules)

BOOST_AUTO_TEST_CASE(every_schedule_gives_the_same_bits_for_a_random_program) {
  for (int seed = 1000; seed < 1018; ++seed) {
    const RandomProgram plain = random_program(seed, {.forms = Forms::unrolled});
    const Tensor expected = Executor(plain.graph, {.threads = 1}).run(plain.feeds, {"loss"})[0];
    const Forms forms = std::array{Forms::v1, Forms::functional, Forms::mixed}[seed % 3];
    const RandomProgram program = random_program(seed, {forms, seed % 2 == 0});
    in_every_way([&](const ExecutorOptions& way) {
      const Executor executor(program.graph, way);
      // Later runs reuse slots, and go by the costs that the earlier ones measured.
      for (int run = 0; run < 3; ++run) {
        BOOST_TEST_INFO("seed " << seed << ", run " << run);
        BOOST_TEST(same(executor.run(program.feeds, {"loss"})[0], expected));
      }
    });
  }
}

BOOST_AUTO_TEST_CASE(as_many_iterations_overlap_as_parallel_iterations_allows_and_no_more) {
  in_both_forms([](Form form) {
    for (const int limit : {1, 2, 5}) {
      Meeting meeting(limit);
      std::array<std::atomic<bool>, 30> is_done{};
      std::atomic<int> too_early = 0;
      Graph graph = new_graph([&](int i) {
        if (i >= limit && !is_done[i - limit]) ++too_early;
        meeting.attend();
        be_costly();
        is_done[i] = true;
      });
      const Value total = sum_of_taps(graph, 30, {.form = form, .parallel_iterations = limit});
      BOOST_TEST(same(Executor(graph, {8, Schedule::dataflow}).run({}, {total})[0], 435));
      BOOST_TEST(too_early == 0);
    }
  });
}

BOOST_AUTO_TEST_CASE(an_observer_sees_every_iteration_and_every_token_dead_or_live) {
  Graph graph = new_graph();
  const Value total = sum_of_taps(graph, 3, {.parallel_iterations = 2});
  in_every_way([&](const ExecutorOptions& way) {
    Census census;
    BOOST_TEST(same(Executor(graph, way).run({}, {total}, {}, {.observer = &census})[0], 3));
    BOOST_TEST(census.most_open == 2);
    BOOST_TEST((census.ended == std::vector<std::int64_t>{0, 1, 2, 3}));
    BOOST_TEST((census.taps == decltype(census.taps){{0, 0}, {1, 1}, {2, 2}, {3, -1}}));
  });
}

BOOST_AUTO_TEST_CASE(independent_nodes_overlap_outside_loops_too) {
  Meeting meeting(8);
  Graph graph = new_graph([&](int /*i*/) { meeting.attend(); });
  Values taps;
  while (taps.size() < 8) taps.push_back(tap(graph.constant(1)));
  const Value total = apply_op("AddN", taps);
  BOOST_TEST(same(Executor(graph, {8, Schedule::dataflow}).run({}, {total})[0], 8));
}

BOOST_AUTO_TEST_CASE(one_thread_or_the_sequential_schedule_keeps_to_the_calling_thread) {
  std::atomic<int> elsewhere = 0;
  Graph graph = new_graph([&, caller = std::this_thread::get_id()](int /*i*/) {
    be_costly();
    if (std::this_thread::get_id() != caller) ++elsewhere;
  });
  const Value total = sum_of_taps(graph, 10);
  for (const ExecutorOptions& way : {ExecutorOptions{1, Schedule::dataflow},
                                     {1, Schedule::automatic},
                                     {8, Schedule::sequential}}) {
    BOOST_TEST(same(Executor(graph, way).run({}, {total})[0], 45));
  }
  BOOST_TEST(elsewhere == 0);
}

BOOST_AUTO_TEST_CASE(a_costly_loop_starts_sequentially_and_changes_to_dataflow_with_all_its_state) {
  in_both_forms([](Form form) {
    Meeting meeting(2);
    std::atomic<int> begun = 0;
    int begun_during_first = 0;
    Graph graph = new_graph([&](int i) {
      ++begun;
      if (i >= 10) meeting.attend();
      be_costly();
      if (i == 0) begun_during_first = begun;
    });
    // Two swapped variables, a loop constant and a growing list all cross the changeover.
    const Value step = graph.placeholder<int>("step");
    const auto [last, firsts] =
        scan(std::pair{graph.constant(1), graph.constant(100)},
             apply_op("Range", {graph.constant(0), graph.constant(12), graph.constant(1)}),
             [&](std::pair<Value, Value> state, Value i) {
               return std::pair(std::pair(state.second, state.first + step), state.first + tap(i));
             },
             {.form = form});
    const auto out =
        Executor(graph, {.threads = 8}).run({{step, 10}}, {last.first, last.second, firsts});
    BOOST_TEST(begun_during_first == 1);
    BOOST_TEST(same(out[0], 61));
    BOOST_TEST(same(out[1], 160));
    BOOST_TEST(to_string(out[2]) == "[1, 101, 13, 113, 25, 125, 37, 137, 49, 149, 61, 161]");
  });
}

BOOST_AUTO_TEST_CASE(iterations_keep_their_numbers_across_the_changeover) {
  Graph graph = new_graph([](int i) {
    be_costly();
    if (i == 7) throw Error("unlucky");
  });
  const Value total = sum_of_taps(graph, 10);
  const Executor executor(graph, {.threads = 8});
  BOOST_TEST(to_string(error_from([&] { executor.run({}, {total}); }).tag()) ==
             "frame 'while' iteration 7");
}

BOOST_AUTO_TEST_CASE(a_loop_ends_rightly_wherever_the_changeover_falls) {
  Graph graph = new_graph([](int /*i*/) { be_costly(); });
  const Value trips = graph.placeholder<int>("trips");
  const Value total = repeat(3, graph.constant(0), [&](Value /*i*/, Value so_far) {
    return so_far + sum_of_taps(graph, trips, {.name = "inner"});
  });
  for (int n = 0; n < 6; ++n) {
    const Executor executor(graph, {.threads = 8});
    for (const int count : {n, 5, 0, n}) {
      BOOST_TEST(same(executor.run({{trips, count}}, {total})[0], 3 * count * (count - 1) / 2));
    }
  }
}

BOOST_AUTO_TEST_CASE(a_loop_changes_schedule_both_ways_as_its_trips_change_in_cost) {
  in_both_forms([](Form form) {
    start_with_fresh_workers();
    // The cheap trips are so many that even a slow build goes back to sample the interpreter.
    constexpr int trips = 4'600;
    std::atomic<int> under_way = 0;
    std::array<std::atomic<bool>, 2> have_overlapped{};
    Graph graph = new_graph([&](int i) {
      if (i >= 100 && i < trips - 200) return;
      if (++under_way > 1) have_overlapped[i < 100 ? 0 : 1] = true;
      std::this_thread::sleep_for(std::chrono::microseconds(500));
      --under_way;
    });
    // Two swapped variables, a hoisted invariant and a growing list cross every changeover.
    const Value step = graph.placeholder<int>("step", {1});
    const auto [last, firsts] = scan(
        std::pair{graph.constant(1), graph.constant(100)},
        apply_op("Range", {graph.constant(0), graph.constant(trips), graph.constant(1)}),
        [&](std::pair<Value, Value> state, Value i) {
          return std::pair(std::pair(state.second, state.first + sum(step)), state.first + tap(i));
        },
        {.form = form});
    const std::vector<Name> fetches = {last.first, last.second, firsts};
    const std::vector<Feed> feeds = {{step, Tensor::of({10})}};
    Profile profile;
    const auto out = Executor(graph, {.threads = 8}).run(feeds, fetches, {}, {.profile = &profile});
    BOOST_TEST((have_overlapped[0] && have_overlapped[1]));
    BOOST_TEST(profile.frames.rbegin()->second.sequential_iterations > 2);  // Those at the start.
    BOOST_TEST(same(out[0], 1 + 5 * trips));
    BOOST_TEST(same(out[1], 100 + 5 * trips));
    int wrong = 0;
    for (int i = 0; i < trips; ++i) {
      if (out[2].values<int>()[i] != (i % 2 == 0 ? 1 : 100) + i / 2 * 10 + i) ++wrong;
    }
    BOOST_TEST(wrong == 0);
  });
}

BOOST_AUTO_TEST_CASE(later_runs_change_to_dataflow_if_their_nodes_have_become_costly) {
  std::atomic<int> under_way = 0;
  std::atomic<bool> have_overlapped = false;
  Graph graph = new_graph([&](int is_costly) {
    if (is_costly == 0) return;
    if (++under_way > 1) have_overlapped = true;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    --under_way;
  });
  const Value x = graph.placeholder<int>("x");
  const Value total = tap(x) + tap(x) + tap(x);
  const PreparedRun run = Executor(graph, {.threads = 8}).prepare({x}, {total});
  for (int i = 0; i < 100; ++i) run({0});
  for (int i = 0; i < 1'000 && !have_overlapped; ++i) BOOST_TEST(same(run({1})[0], 3));
  BOOST_TEST(have_overlapped);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing

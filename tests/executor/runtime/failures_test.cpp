/// Errors and limits, after each of which an executor must still work.

#include <atomic>
#include <stdexcept>
#include <thread>

#include <sluice/observer.h>

#include "executor/probes.h"

namespace sluice::testing {
namespace {

/// A loop that counts to 10 by `step`, and so never ends if that is 0.
struct Counter {
  Counter(Form form, const ExecutorOptions& way) : executor(build(form), way) {}

  static Graph build(Form form) {
    Graph graph = new_graph();
    const Value step = graph.placeholder<int>("step", Shape{});
    const Value count = while_loop(
        graph.constant(0), [](Value i) { return i < 10; }, [&](Value i) { return i + step; },
        {.form = form});
    identity(count, "count");
    return graph;
  }

  Tensor count(int step, const RunOptions& options = {}) const {
    return executor.run({{"step", step}}, {"count"}, {}, options)[0];
  }
  bool ends_as(Error::Kind kind, int step, const RunOptions& options) const {
    return error_from([&] { count(step, options); }).kind() == kind && identical(count(5), 10);
  }

  Executor executor;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(failures)

BOOST_AUTO_TEST_CASE(an_error_names_its_node_and_the_iteration_of_each_loop_around_it) {
  in_every_form_and_way([](Form form, const ExecutorOptions& way) {
    Graph graph = new_graph();
    const Value pole = graph.placeholder<int>("pole");
    const auto row = [&](Value i, Value start) {
      const auto cell = [&](Value j, Value total) { return total + 0 / (10 * i + j - pole) + 1; };
      return repeat(4, start, cell, {"inner", form});
    };
    const Value cells = repeat(3, graph.constant(0), row, {"outer", form});
    const Executor executor(graph, way);

    const Error failure = error_from([&] { executor.run({{pole, 23}}, {cells}); });
    BOOST_TEST(failure.op() == "FloorDiv");
    BOOST_TEST(failure.node().ends_with("FloorDiv"));
    BOOST_TEST_REQUIRE(failure.tag().size() == 2U);
    BOOST_TEST((failure.tag()[0] == FrameIteration{"outer", 2}));
    BOOST_TEST((failure.tag()[1].frame.ends_with("inner") && failure.tag()[1].iteration == 3));
    BOOST_TEST(same(executor.run({{pole, -1}}, {cells})[0], 12));
  });
}

BOOST_AUTO_TEST_CASE(whatever_a_kernel_throws_becomes_an_error) {
  Graph graph = new_graph([](int kind) {
    if (kind == 0) throw std::out_of_range("off the end");
    if (kind == 1) throw std::bad_alloc();
    throw 42;
  });
  const Value tapped = tap(graph.placeholder<int>("kind"));
  in_every_way([&](const ExecutorOptions& way) {
    const Executor executor(graph, way);
    const auto failure = [&](int kind) {
      return error_from([&] { executor.run({{"kind", kind}}, {tapped}); });
    };
    BOOST_TEST(failure(0).what() == "node 'tap' (Tap):\n  off the end.");
    BOOST_TEST((failure(1).kind() == Error::Kind::out_of_memory));
    BOOST_TEST(failure(2).node() == "tap");
  });
}

BOOST_AUTO_TEST_CASE(a_failed_run_waits_for_the_kernels_under_way) {
  Meeting meeting(2);
  std::atomic<bool> has_finished = false;
  Graph graph = new_graph([&](int i) {
    meeting.attend();
    if (i == 0) throw Error("the first fails");
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    has_finished = true;
  });
  const Value total = sum_of_taps(graph, 2);
  const Executor executor(graph, {8, Schedule::dataflow});
  BOOST_TEST(fails_with("the first fails", [&] { executor.run({}, {total}); }));
  BOOST_TEST(has_finished);
}

BOOST_AUTO_TEST_CASE(a_failure_stops_an_endless_loop_beside_it_and_is_the_error_reported) {
  in_both_forms([](Form form) {
    for (const Calls calls : {Calls::inlined, Calls::strict}) {
      Meeting meeting(2);
      Graph graph = new_graph([&](int i) {
        meeting.attend();
        if (i == 1) throw Error("the neighbour fails");
      });
      const Value endless =
          while_loop(graph.constant(0), [](Value i) { return i < 1; }, tap, {.form = form});
      const Value failing = tap(graph.constant(1));
      const Executor executor(graph, {8, Schedule::dataflow, calls});
      BOOST_TEST(fails_with("the neighbour fails", [&] { executor.run({}, {endless, failing}); }));
    }
  });
}

BOOST_AUTO_TEST_CASE(an_observer_that_throws_fails_the_run) {
  struct Objector : Observer {
    void iteration_began(const Tag& tag) override {
      if (tag.back().iteration == 2) throw std::runtime_error("seen enough");
    }
  };
  in_every_form_and_way([](Form form, const ExecutorOptions& way) {
    Objector objector;
    BOOST_TEST(Counter(form, way).ends_as(Error::Kind::invalid, 1, {.observer = &objector}));
  });
}

BOOST_AUTO_TEST_CASE(a_time_limit_or_a_deadline_ends_an_endless_loop) {
  using std::chrono::milliseconds;
  in_every_form_and_way([](Form form, const ExecutorOptions& way) {
    const Counter counter(form, way);
    const auto now = std::chrono::steady_clock::now;
    BOOST_TEST(counter.ends_as(Error::Kind::timed_out, 0, {.timeout = milliseconds(3)}));
    BOOST_TEST(counter.ends_as(Error::Kind::timed_out, 0, {.deadline = now() + milliseconds(3)}));
    BOOST_TEST(counter.ends_as(Error::Kind::timed_out, 1, {.deadline = now() - milliseconds(1)}));
    BOOST_TEST(same(counter.count(1, {.timeout = std::chrono::duration<double>(1e300)}), 10));
  });
}

BOOST_AUTO_TEST_CASE(a_stop_token_ends_an_endless_loop_from_another_thread) {
  in_every_form_and_way([](Form form, const ExecutorOptions& way) {
    const Counter counter(form, way);
    std::stop_source source;
    BOOST_TEST(same(counter.count(1, {.stop = source.get_token()}), 10));
    const std::jthread stopper([&] {
      std::this_thread::sleep_for(std::chrono::milliseconds(3));
      source.request_stop();
    });
    BOOST_TEST(counter.ends_as(Error::Kind::stopped, 0, {.stop = source.get_token()}));
  });
}

BOOST_AUTO_TEST_CASE(the_memory_limit_refuses_a_growing_tensor_and_gets_its_memory_back) {
  in_every_form_and_way([](Form form, ExecutorOptions way) {
    Graph graph = new_graph();
    const Value trips = graph.placeholder<int>("trips");
    const auto twice = [](Value /*i*/, Value x) { return concat({x, x}, 0); };
    const Value size =
        shape_of(repeat(trips, graph.constant(Tensor::of({1.0})), twice, {.form = form}));
    way.max_memory = 100'000;  // The thirteenth trip needs 98,304 bytes.
    const Executor executor(graph, way);
    for (int attempt = 0; attempt < 2; ++attempt) {
      const Error failure = error_from([&] { executor.run({{trips, 60}}, {size}); });
      BOOST_TEST((failure.kind() == Error::Kind::out_of_memory && failure.op() == "ConcatV2"));
      BOOST_TEST(to_string(executor.run({{trips, 13}}, {size})[0]) == "[8192]");
    }
  });
}

BOOST_AUTO_TEST_CASE(a_long_loop_needs_no_more_memory_than_a_short_one) {
  in_every_form_and_way([](Form form, ExecutorOptions way) {
    Graph graph = new_graph();
    const Value ones = graph.constant(Tensor::of(std::vector<int>(100, 1)));
    const auto add = [&](Value i, Value total) { return total + sum(ones * i); };
    const Value total = repeat(100, graph.constant(0), add, {.form = form});
    way.max_memory = 10 * 512;  // Enough for the iterations that may be open at once.
    BOOST_TEST(same(Executor(graph, way).run({}, {total})[0], 495'000));
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing

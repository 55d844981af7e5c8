/// Results in the caller's buffers, runs that change all of the state or none, and seeded runs.

#include <sluice/ops.h>

#include "executor/probes.h"

namespace sluice::testing {
namespace {

/// Adds x to a total and counts the call, and only then looks up an index that may be bad.
struct WithTotal {
  WithTotal() {
    const Node& added = total.assign_add(x);
    const Node& counted = calls.assign(graph.constant(1));
    result = gather(total.read({added, counted}), index);
  }

  Graph graph = new_graph();
  Value x = graph.placeholder<double>("x", {3});
  Value index = graph.placeholder<int>("index", PartialShape::scalar());
  Variable total{graph, "total", Tensor::of({1.0, 2.0, 3.0})};
  Variable calls{graph, "calls", 0};
  Value result;
  Tensor tens = Tensor::of({10.0, 10.0, 10.0});
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(real_time, WithTotal)

BOOST_AUTO_TEST_CASE(results_are_copied_to_the_buffers) {
  const Value copy = identity(x);
  const PreparedRun run = Executor(graph).prepare({x}, {copy, x});
  std::array<double, 3> first{};
  std::vector<double> second = {4, 5, 6};
  run.run_into({Tensor::borrow<double>({3}, second)}, {first, second});
  BOOST_TEST(first[2] == 6);
  BOOST_TEST(second[2] == 6);
}

BOOST_AUTO_TEST_CASE(a_buffer_that_does_not_fit_is_refused_and_none_is_written) {
  const PreparedRun run = Executor(graph).prepare({x}, {x, x});
  std::array<double, 3> fitting{};
  std::array<double, 2> small{};
  std::array<float, 3> narrow{};
  BOOST_TEST(fails_with("holds 2 of float64", [&] { run.run_into({tens}, {fitting, small}); }));
  BOOST_TEST(fails_with("holds 3 of float32", [&] { run.run_into({tens}, {fitting, narrow}); }));
  BOOST_TEST(fails_with("given 1 buffers", [&] { run.run_into({tens}, {fitting}); }));
  BOOST_TEST(fitting[0] == 0);
}

BOOST_AUTO_TEST_CASE(a_run_that_is_all_or_nothing_undoes_its_writes_if_it_fails) {
  in_every_way([&](const ExecutorOptions& way) {
    const Executor executor(graph, way);
    executor.run({}, {}, {total.initializer()});
    const PreparedRun run = executor.prepare({x, index}, {result});
    BOOST_CHECK_THROW(run({tens, 7}, {.all_or_nothing = true}), Error);
    std::array<int, 1> wrong{};
    BOOST_CHECK_THROW(run.run_into({tens, 0}, {wrong}, {.all_or_nothing = true}), Error);
    BOOST_TEST(same(executor.state().get("total"), Tensor::of({1.0, 2.0, 3.0})));
    BOOST_TEST(!executor.state().contains("calls"));

    BOOST_TEST(same(run({tens, 0}, {.all_or_nothing = true})[0], 11.0));
    BOOST_CHECK_THROW(run({tens, 7}), Error);
    BOOST_TEST(same(executor.state().get("total"), Tensor::of({21.0, 22.0, 23.0})));
  });
}

BOOST_AUTO_TEST_CASE(a_run_that_misses_its_deadline_is_undone_too) {
  const Value endless = while_loop(
      graph.constant(0), [](Value i) { return i >= 0; },
      [&](Value i) { return after({total.assign_add(x, {i})}, i); });
  const Executor executor(graph);
  executor.run({}, {}, {total.initializer()});
  const RunOptions options{.timeout = std::chrono::milliseconds(20), .all_or_nothing = true};
  const Error failure = error_from([&] { executor.run({{x, tens}}, {endless}, {}, options); });
  BOOST_TEST((failure.kind() == Error::Kind::timed_out));
  BOOST_TEST(same(executor.state().get("total"), Tensor::of({1.0, 2.0, 3.0})));
}

BOOST_AUTO_TEST_CASE(a_seed_decides_the_random_numbers_whatever_ran_before) {
  const auto draw = [&] {
    return apply_op("RandomUniform", {graph.constant(Tensor::of({4}))},
                    {{"dtype", DType::float64}});
  };
  const std::vector<Name> draws = {draw(), draw()};
  const Executor executor(graph);
  const auto drawn_with = [&](std::uint64_t seed) {
    return executor.run({}, draws, {}, {.random_seed = seed});
  };
  const std::vector<Tensor> first = drawn_with(1);
  BOOST_TEST(!identical(first[0], first[1]));
  BOOST_TEST(same(drawn_with(1)[0], first[0]));
  BOOST_TEST(!identical(drawn_with(2)[0], first[0]));
  BOOST_TEST(same(Executor(graph).run({}, draws, {}, {.random_seed = 1})[1], first[1]));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing

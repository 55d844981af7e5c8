/// Values that come late, twice, or in another shape than before.

#include <sluice/v1.h>

#include "executor/probes.h"

namespace sluice::testing {
namespace {

void check_in_every_way(Value y, const std::vector<Feed>& feeds, const Tensor& expected) {
  in_every_way([&](const ExecutorOptions& way) {
    BOOST_TEST(same(Executor(y.graph(), way).run(feeds, {y})[0], expected));
  });
}

}  // namespace

BOOST_AUTO_TEST_SUITE(arrivals)

BOOST_AUTO_TEST_CASE(a_merge_waits_for_a_control_input_that_comes_after_its_value) {
  Graph graph = new_graph();
  const Variable total(graph, "total", 0);
  const Node& zeroed = total.assign(0);
  const Value start = after({zeroed}, graph.constant(0));
  const Node& written = total.assign(repeat(20, start, std::plus<>()));
  const Node& merge = graph.add({.op = "Merge", .inputs = {start}, .after = {written}});
  check_in_every_way(total.read({merge}), {}, 190);
}

BOOST_AUTO_TEST_CASE(a_merge_may_take_one_live_value_twice) {
  Graph graph = new_graph();
  const Value x = -graph.placeholder<int>("x");
  check_in_every_way(v1::merge({x, x}).value, {{"x", 2}}, -2);
}

BOOST_AUTO_TEST_CASE(a_loop_constant_that_comes_late_reaches_every_open_iteration) {
  Graph graph = new_graph();
  const Value late = sum_of_taps(graph, 100, {.parallel_iterations = 1});
  const auto step = [&](Value /*i*/, Value total) { return total + late; };
  check_in_every_way(repeat(5, graph.constant(0), step), {}, 5 * 4950);
}

BOOST_AUTO_TEST_CASE(an_index_is_out_of_range_whatever_its_low_bits_are) {
  Graph graph = new_graph();
  const Value index = graph.placeholder<int>("index", Shape{});
  const auto step = [&](Value /*i*/, Value total) {
    return switch_case(index, {[&] { return total + 1; }, [&] { return total + 10; }});
  };
  const Value y = repeat(2, graph.constant(0), step);
  for (const int far : {256, 65536, INT32_MIN}) check_in_every_way(y, {{index, far}}, 20);
}

BOOST_AUTO_TEST_CASE(a_loop_variable_may_turn_from_a_vector_into_a_scalar) {
  Graph graph = new_graph();
  const Value x = graph.placeholder<int>("x");
  const Value other = graph.placeholder<int>("other");
  const Value y = repeat(2, x, [&](Value /*i*/, Value /*now*/) { return other; });
  check_in_every_way(y, {{x, Tensor::of({1, 2})}, {other, 7}}, 7);
}

BOOST_AUTO_TEST_CASE(an_invariant_lasts_until_a_branch_first_needs_it_in_a_later_iteration) {
  Graph graph = new_graph();
  const Value x = graph.placeholder<int>("x");
  const auto step = [&](Value i, Value total) {
    const Value is_last = equal(i, 2);
    const Value twice = concat({x, x}, 0);
    return cond(
        is_last, [&] { return total + sum(twice); }, [&] { return total; });
  };
  check_in_every_way(repeat(3, graph.constant(0), step), {{x, Tensor::of({1, 2, 3})}}, 12);
}

BOOST_AUTO_TEST_CASE(what_a_starved_node_holds_is_released_when_its_iteration_ends) {
  Graph graph = new_graph();
  const auto inside = [&](const Tensor& value) {
    return v1::enter(graph.constant(value), "loop",
                     {.is_constant = true, .parallel_iterations = 1});
  };
  const Value once = v1::enter(graph.constant(0.0), "loop", {.parallel_iterations = 1});
  const Value i = v1::header(v1::enter(graph.constant(0), "loop", {.parallel_iterations = 1}));
  const auto [last, body] = v1::switch_on(i, i < inside(4));
  constexpr int size = 100'000;
  const Value large =
      apply_op("Fill", {after({identity(body)}, inside(Tensor::of({size}))), inside(1.0)});
  const Value starved = large + once;  // From the second iteration on.
  v1::next_iteration(i, after({large}, body + inside(1)));
  const Value unread = v1::exit(v1::switch_on(starved, inside(false)).if_true);
  const Value count = v1::exit(last);
  const Executor executor(graph, {1, Schedule::dataflow});
  BOOST_TEST(same(executor.run({}, {count}, {unread.node()})[0], 4));
  BOOST_TEST(executor.peak_memory() < 3 * size * sizeof(double) / 2);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing

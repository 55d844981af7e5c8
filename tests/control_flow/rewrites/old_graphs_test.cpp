/// Shapes of v1 graph that no builder makes today, but old files hold.

#include <sluice/formats.h>
#include <sluice/gradients.h>
#include <sluice/registry.h>
#include <sluice/v1.h>

#include "control_flow/conversions.h"
#include "ways.h"

namespace sluice::testing {
namespace {

Graph listed(const std::string& lines) { return decode_graph(lines, standard_ops()); }

/// Doubles x until it reaches 1000, giving `y`. A second variable of that loop, `trips`, adds 1 on
/// each trip to `start`, which is left to the caller.
Graph doubling_with_counter(const std::string& start) {
  return listed(start + R"(
    x: int32[] = Placeholder()
    enter: int32 = Enter(x) {frame_name = "loop", parallel_iterations = 2}
    now: int32, int32 = Merge(enter, next)
    limit: int32 = Const(^now) {value = int32[] 1000}
    below: bool = Less(now, limit)
    go: bool = LoopCond(below)
    test: int32, int32 = Switch(now, go)
    twice: int32 = AddV2(test:1, test:1)
    next: int32 = NextIteration(twice)
    y: int32 = Exit(test)
    late: int32 = Enter(start) {frame_name = "loop", parallel_iterations = 2}
    count: int32, int32 = Merge(late, next_count)
    counted: int32, int32 = Switch(count, go)
    one: int32 = Const(^twice) {value = int32[] 1}
    more: int32 = AddV2(counted:1, one)
    next_count: int32 = NextIteration(more)
    trips: int32 = Exit(counted))");
}

/// `do { now = inner(now) + 1; } while (now < 3)`, nested to a depth.
Value nested_do_while(Value start, int depth) {
  if (depth == 0) return start;
  const Value now = v1::header(v1::enter(start, "level" + std::to_string(depth)));
  const Value worked = nested_do_while(now, depth - 1) + v1::constant(1, now);
  const auto [last, again] = v1::switch_on(worked, worked < v1::constant(3, now));
  v1::next_iteration(now, again);
  return v1::exit(last);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(old_graphs)

BOOST_AUTO_TEST_CASE(an_enter_may_wait_for_an_exit_of_its_own_loop) {
  const Graph graph = doubling_with_counter("start: int32 = Const(^y) {value = int32[] 0}");
  const Trial trial{{{"x", 1}}, {"y", "trips"}};
  in_every_way([&](const ExecutorOptions& way) {
    const std::vector<Tensor> found = Executor(graph, way).run(trial.feeds, trial.fetches);
    BOOST_TEST(same(found[0], 1024));
    BOOST_TEST(same(found[1], 10));
  });
  check_round_trip(graph, trial, {1024, 10});
  BOOST_TEST(!summarize(graph).fault);
}

BOOST_AUTO_TEST_CASE(an_enter_that_needs_the_value_of_its_own_exit_is_refused) {
  const Graph graph = doubling_with_counter("start: int32 = Neg(y)");
  BOOST_TEST(fails_with("loop", [&] { Executor(graph).run({{"x", 1}}, {"trips"}); }));
}

BOOST_AUTO_TEST_CASE(the_first_stack_ops_run_and_are_raised) {
  const Graph graph = listed(R"(
    x: int32[] = Placeholder()
    stack: &string = Stack() {elem_type = int32}
    inner_stack: &string = RefEnter(stack) {frame_name = "loop", is_constant = true}
    enter: int32 = Enter(x) {frame_name = "loop"}
    now: int32, int32 = Merge(enter, next)
    limit: int32 = Const(^now) {value = int32[] 10}
    below: bool = Less(now, limit)
    go: bool = LoopCond(below)
    test: int32, int32 = Switch(now, go)
    push: int32 = StackPush(inner_stack, test:1)
    twice: int32 = AddV2(push, push)
    next: int32 = NextIteration(twice)
    done: int32 = Exit(test)
    last: int32 = StackPop(stack, ^done) {elem_type = int32}
    before: int32 = StackPop(stack, ^last) {elem_type = int32})");
  const Trial trial{{{"x", 1}}, {"last", "before"}};
  trial.check(graph, {8, 4});
  BOOST_TEST(count_ops(check_round_trip(graph, trial, {8, 4}), {"StackPushV2"}) == 1);
}

BOOST_AUTO_TEST_CASE(a_merge_of_refs_whose_index_is_used_is_raised_to_a_readable_graph) {
  const Graph graph = listed(R"(
    p: bool[] = Placeholder()
    v: &int32 = VariableV2() {dtype = int32, shape = shape[]}
    five: int32 = Const() {value = int32[] 5}
    init: &int32 = Assign(v, five)
    sides: &int32, &int32 = RefSwitch(v, p)
    added: &int32 = AssignAdd(sides:1, five)
    either: &int32, int32 = RefMerge(sides, added)
    y: int32 = Identity(either)
    side: int32 = Identity(either:1))");
  const Trial trial{{{"p", true}}, {"y", "side"}, {"init"}};
  const Graph raised = check_round_trip(graph, trial, {10, 1});
  trial.check(decode_graph(encode_graph(raised), graph.ops()), {10, 1});
}

BOOST_AUTO_TEST_CASE(all_the_nodes_of_one_variable_become_resources_together) {
  const Graph graph = listed(R"(
    p: bool[] = Placeholder()
    v: &int32 = VariableV2() {dtype = int32, shape = shape[]}
    five: int32 = Const() {value = int32[] 5}
    init: &int32 = Assign(v, five)
    again: &int32 = VariableV2() {dtype = int32, shape = shape[], shared_name = "v"}
    sides: &int32, &int32 = RefSwitch(again, p)
    added: &int32 = AssignAdd(sides:1, five)
    y: int32, int32 = Merge(sides, added))");
  const Graph raised = check_round_trip(graph, {{{"p", true}}, {"y"}, {"init"}}, {10});
  BOOST_TEST(count_ops(raised, {"VariableV2"}) == 0);
}

BOOST_AUTO_TEST_CASE(raising_nested_do_while_loops_copies_no_body) {
  constexpr int depth = 8;
  Graph graph(standard_ops());
  identity(nested_do_while(graph.placeholder<int>("x", Shape{}), depth), "y");
  const Graph raised = check_round_trip(graph, {{{"x", 0}}, {"y"}}, {depth + 2});
  BOOST_TEST(count_ops(raised, {"While", "StatelessWhile"}) == depth);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing

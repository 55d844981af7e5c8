/// What raising must keep besides values: the order of effects, and a loop's settings.

#include <sluice/control_flow.h>
#include <sluice/registry.h>
#include <sluice/v1.h>

#include "conversions.h"

namespace sluice::testing {
namespace {

struct OrderedGraph {
  Graph graph{standard_ops()};
  Value x = graph.placeholder<int>("x", Shape{});
  Variable total{graph, "total", 0};

  /// Checks what `y` is for x = 3, before and after conversion.
  Graph check(Value y, int expected) const {
    const Trial trial{{{"x", 3}}, {identity(y, "y")}, {total.initializer()}};
    trial.check(graph, {expected});
    return check_round_trip(graph, trial, {expected});
  }

  /// The same value, late enough that whatever does not wait for it comes first.
  static Value delayed(Value value) {
    for (int i = 0; i < 20; ++i) value = -value;
    return value;
  }
  static Value constant_of_loop(Value value) {
    return v1::enter(value, "loop", {.is_constant = true});
  }
  Value read_in_loop(Value handle, Dependency first) {
    return graph.add({"ReadVariableOp", {handle}, {{"dtype", DType::int32}}, {}, {first}}).output();
  }
  const Node& write_in_loop(const char* op, Value value) {
    return graph.add({op, {constant_of_loop(total.handle()), value}});
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(raised_order, OrderedGraph)

BOOST_AUTO_TEST_CASE(a_trigger_waits_for_both_of_its_effects) {
  check(total.read({v1::control_trigger({total.assign_add(x), total.assign_add(delayed(x))})}), 6);
}

BOOST_AUTO_TEST_CASE(a_loop_constant_keeps_its_wait_though_it_also_enters_without_one) {
  const Value early = constant_of_loop(total.handle());
  const Attrs attrs = {{"frame_name", "loop"}, {"is_constant", true}};
  const Value late =
      graph.add({"Enter", {total.handle()}, attrs, "late", {total.assign(delayed(x))}}).output();
  const Value i = v1::header(v1::enter(graph.constant(1), "loop"));
  const auto [last, inside] = v1::switch_on(i, i < v1::constant(2, i));
  const Value step = read_in_loop(late, identity(inside));
  v1::next_iteration(i, inside + maximum(inside, minimum(step, read_in_loop(early, step))));
  check(v1::exit(last), 4);
}

BOOST_AUTO_TEST_CASE(an_effect_of_the_condition_comes_after_those_of_the_body_before_it) {
  const Value sum = v1::header(v1::enter(x, "loop"));
  const Node& tested = write_in_loop("AssignAddVariableOp", v1::constant(1, sum));
  const Value seen = read_in_loop(constant_of_loop(total.handle()), tested);
  const auto [last, inside] = v1::switch_on(sum, seen < v1::constant(10, sum));
  const Node& added = write_in_loop("AssignAddVariableOp", delayed(inside));
  v1::next_iteration(sum, after({added}, inside + seen));
  check(v1::exit(last), 9);  // It sees 1, 5 and 10.
}

BOOST_AUTO_TEST_CASE(
    an_effect_before_an_exit_waits_for_the_loop_though_it_uses_none_of_its_values) {
  const Value i = v1::header(v1::enter(x, "loop"));
  const auto [last, inside] = v1::switch_on(i, i > v1::constant(0, i));
  const Value one = v1::constant(1, identity(inside));
  v1::next_iteration(i, after({write_in_loop("AssignAddVariableOp", one)}, inside - one));
  const Node& reset = write_in_loop("AssignVariableOp", v1::constant(7, identity(last)));
  check(total.read({v1::exit(after({reset}, last))}), 7);
}

BOOST_AUTO_TEST_CASE(a_loop_keeps_its_parallel_iterations) {
  const Value y = while_loop(
      x, [](Value i) { return i < 5; }, [](Value i) { return i + 1; }, {.parallel_iterations = 3});
  const Graph raised = check(y, 5);
  BOOST_TEST(raised.node("while").attr<std::int64_t>("parallel_iterations") == 3);
}

BOOST_AUTO_TEST_CASE(a_loop_may_go_on_while_a_number_is_zero) {
  const Value i = v1::header(v1::enter(x, "loop"));
  const auto [inside, last] = v1::switch_on(i, apply_op("ToBool", {i / v1::constant(5, i)}));
  v1::next_iteration(i, inside + v1::constant(1, identity(inside)));
  check(v1::exit(last), 5);
}

BOOST_AUTO_TEST_CASE(the_last_case_of_two_does_not_decide_a_case_of_three_in_a_loop) {
  const auto step = [&](Value i) {
    return switch_case(x, {[&] { return i + 10; }, [&] { return i + 20; }, [&] { return i + 30; }});
  };
  const auto loop = [&] {
    return while_loop(
        graph.constant(0), [](Value i) { return i < 1; }, step);
  };
  check(switch_case(x, {[&] { return x; }, loop}), 30);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing

/// What raising must keep besides values: the order of effects, and a loop's settings.

#include <sluice/control_flow.h>
#include <sluice/registry.h>
#include <sluice/v1.h>

#include "control_flow/conversions.h"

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

BOOST_AUTO_TEST_CASE(a_wait_for_a_merge_covers_a_loop_variable_that_the_branch_does_not_return) {
  const Value token = after({total.assign(delayed(x))}, graph.constant(0));
  const auto count_up = [&] {
    return while_loop(
        std::tuple(x, token), [](Value i, Value /*token*/) { return i < 5; },
        [](Value i, Value t) { return std::tuple(i + 1, t); });
  };
  const auto [count, done] = cond(x > 0, count_up, [&] { return std::tuple(x, x); });
  check(count + total.read({done}), 8);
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

BOOST_AUTO_TEST_CASE(an_effect_on_the_way_out_of_a_loop_happens_though_no_result_waits_for_it) {
  const Value i = v1::header(v1::enter(x, "loop"));
  const auto [last, inside] = v1::switch_on(i, i > v1::constant(0, i));
  v1::next_iteration(i, inside - v1::constant(1, identity(inside)));
  const Node& reset = write_in_loop("AssignVariableOp", v1::constant(7, identity(last)));
  check(total.read({v1::exit(v1::constant(0, reset))}), 7);
}

BOOST_AUTO_TEST_CASE(a_branch_is_stateful_if_any_of_its_sides_is) {
  for (const bool writes_if : {false, true}) {
    const auto side = [&](bool taken) {
      return [&, taken] { return taken == writes_if ? after({total.assign(x)}, x) : -x; };
    };
    const Value y = cond(x > 0, side(true), side(false));
    BOOST_TEST(count_ops(to_functional(graph, {y}), {"If"}) == 1);
  }
}

BOOST_AUTO_TEST_CASE(a_switch_waits_for_what_its_own_copy_of_the_predicate_waits_for) {
  const Value is_positive = x > 0;
  const Value late = after({total.assign(delayed(x))}, is_positive);
  const v1::Switched first = v1::switch_on(x, is_positive);
  const v1::Switched second = v1::switch_on(total.handle(), late);
  const Value seen = apply_op("ReadVariableOp", {second.if_true}, {{"dtype", DType::int32}});
  check(v1::merge({first.if_false, seen + first.if_true}).value, 6);
}

BOOST_AUTO_TEST_CASE(a_read_that_waits_for_a_loop_constant_waits_for_the_effect_behind_it) {
  const Value written = constant_of_loop(after({total.assign(delayed(x))}, x));
  const Value i = v1::header(v1::enter(graph.constant(1), "loop"));
  const auto [last, inside] = v1::switch_on(i, i < v1::constant(2, i));
  v1::next_iteration(i, inside + read_in_loop(constant_of_loop(total.handle()), written));
  check(v1::exit(last), 4);
}

BOOST_AUTO_TEST_CASE(a_do_while_around_another_loop_keeps_the_effects_of_its_last_pass) {
  const Value now = v1::header(v1::enter(x, "loop"));
  const Value inner = v1::header(v1::enter(now, "inner"));
  const auto [worked, rising] = v1::switch_on(inner, inner < v1::constant(5, inner));
  v1::next_iteration(inner, rising + v1::constant(1, identity(rising)));
  const Value next = v1::exit(worked) + v1::constant(1, now);
  const Node& counted = write_in_loop("AssignAddVariableOp", v1::constant(1, next));
  const auto [last, again] = v1::switch_on(next, after({counted}, next < v1::constant(8, now)));
  v1::next_iteration(now, again);
  check(total.read({v1::exit(last)}), 3);
}

BOOST_AUTO_TEST_CASE(a_branch_keeps_pure_work_that_is_waited_for_after_an_effect) {
  const auto [other, taken] = v1::switch_on(x, x > 0);
  const Value handle = v1::switch_on(total.handle(), x > 0).if_true;
  const Node& written = graph.add({"AssignVariableOp", {handle, taken}});
  const Value checked =
      graph.add({.op = "FloorDiv", .inputs = {taken, taken - taken}, .after = {written}}).output();
  const Value y = total.read({v1::control_trigger({checked}), v1::merge({other, taken}).value});
  const Trial trial{{{"x", 3}}, {y}, {total.initializer()}};
  BOOST_TEST(fails_with("zero", [&] { trial.run(graph); }));
  BOOST_TEST(fails_with("zero", [&] { trial.run(to_functional(graph, trial.names())); }));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing

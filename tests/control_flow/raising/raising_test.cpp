/// v1 graphs that no builder would make, and what raising makes of them.

#include <sluice/control_flow.h>
#include <sluice/registry.h>
#include <sluice/v1.h>

#include "control_flow/conversions.h"

namespace sluice::testing {
namespace {

struct Wiring {
  Graph graph{standard_ops()};
  Value x = graph.placeholder<int>("x", Shape{});
  Value p = graph.placeholder<bool>("p", Shape{});
  Variable total{graph, "total", 0};

  /// Checks what `y` is for x = 3, with p false and with p true, before and after conversion.
  Graph check(Value y, int if_false, int if_true) {
    const std::vector<Name> inits = {graph.find("ref/init") != nullptr ? "ref/init" : "total/init"};
    const Trial low{{{"x", 3}, {"p", false}}, {identity(y, "y")}, inits};
    const Trial high{{{"x", 3}, {"p", true}}, low.fetches, inits};
    low.check(graph, {if_false});
    high.check(graph, {if_true});
    check_round_trip(graph, low, {if_false});
    return check_round_trip(graph, high, {if_true});
  }

  Verdict refuses(const Name& keep, std::string_view node, std::string_view words) const {
    const auto convert = [&] { to_functional(graph, {keep}); };
    BOOST_TEST(error_from(convert).node() == node);
    return fails_with(words, convert);
  }

  static Value joined(Value a, Value b) { return v1::merge({a, b}).value; }
  static Value add(Value a, int b) { return a + v1::constant(b, identity(a)); }
  static Value fixed(Value value) { return v1::enter(value, "loop", {.is_constant = true}); }
  static Value variable(Value start) { return v1::header(v1::enter(start, "loop")); }

  /// The frame "loop", whose counter goes from 0 up to `limit`.
  struct Counter {
    Value now, goes_on, inside, last;
  };
  Counter count_to(Value limit) {
    const Value i = variable(graph.constant(0));
    const Value goes_on = i < fixed(limit);
    const auto [last, inside] = v1::switch_on(i, goes_on);
    v1::next_iteration(i, add(inside, 1));
    return {i, goes_on, identity(inside), last};
  }

  /// Adds to the total inside the loop, and gives what the total then is.
  Value add_in_loop(Value amount) {
    const Value handle = fixed(total.handle());
    const Node& write = graph.add({"AssignAddVariableOp", {handle, amount}});
    return graph.add({"ReadVariableOp", {handle}, {{"dtype", DType::int32}}, "read", {write}})
        .output();
  }

  Value reference_variable(int start) {
    const Attrs attrs = {{"dtype", DType::int32}, {"shape", PartialShape(Shape{})}};
    const Value ref = graph.add({"VariableV2", {}, attrs, "ref"}).output();
    graph.add({"Assign", {ref, graph.constant(start)}, {}, "ref/init"});
    return ref;
  }
};

BOOST_FIXTURE_TEST_SUITE(raising, Wiring)

BOOST_AUTO_TEST_CASE(a_constant_follows_its_pivot_but_not_a_switch_node) {
  const auto [no, yes] = v1::switch_on(x, p);
  const Value outside = v1::constant(100, yes);
  check(joined(v1::constant(1, identity(no)), v1::constant(2, identity(yes))) + outside, 101, 102);
}

BOOST_AUTO_TEST_CASE(copies_of_one_predicate_give_one_if) {
  const Value no = v1::switch_on(x, identity(p)).if_false;
  const Value yes = v1::switch_on(-x, identity(identity(p))).if_true;
  BOOST_TEST(count_ifs(check(joined(no, yes), 3, -3)) == 1);
}

BOOST_AUTO_TEST_CASE(a_branch_nested_on_the_same_predicate_collapses) {
  const auto inner = [&] {
    return cond(
        p, [&] { return x + 1; }, [&] { return x * x; });
  };
  const Graph raised = check(cond(p, inner, [&] { return -x; }), -3, 4);
  BOOST_TEST(count_ifs(raised) == 1);
  BOOST_TEST(count_ops(raised, {"Mul"}) == 0);
}

BOOST_AUTO_TEST_CASE(merges_share_an_if_unless_one_feeds_the_switch_of_another) {
  const auto [no, yes] = v1::switch_on(x, p);
  const Value shared = yes * yes;
  const auto [later_no, later_yes] =
      v1::switch_on(joined(no, shared) + joined(-no, -shared) + x, p);
  const Graph raised = check(joined(later_no, -later_yes), 3, -3);
  BOOST_TEST(count_ifs(raised) == 2);
  BOOST_TEST(count_ops(raised, {"Mul"}) == 1);
}

BOOST_AUTO_TEST_CASE(a_later_branch_may_read_inside_an_earlier_one) {
  const auto [no, yes] = v1::switch_on(x, p);
  const Value hidden = yes * yes;
  const auto [later_no, later_yes] = v1::switch_on(joined(no, -hidden), p);
  const Graph raised = check(joined(later_no, later_yes * hidden), 3, -81);
  BOOST_TEST(count_ops(raised, {"FakeParam"}) == 1);
}

BOOST_AUTO_TEST_CASE(an_effect_without_a_merge_stays_in_its_branch) {
  const Node& write = total.assign(v1::switch_on(x, p).if_true);
  check(total.read({v1::control_trigger({write})}), 0, 3);

  const Executor executor(to_functional(graph, {write, total.initializer()}));
  executor.run({}, {}, {total.initializer()});
  executor.run({{x, 5}, {p, true}}, {}, {write});
  executor.run({{x, 7}, {p, false}}, {}, {write});
  BOOST_TEST(same(executor.state().get("total"), 5));
}

BOOST_AUTO_TEST_CASE(a_merge_may_give_its_index_and_close_two_branches_at_once) {
  const auto [no, yes] = v1::switch_on(x, p);
  const auto [small, large] = v1::switch_on(yes, x > 2);
  const v1::Merged merge = v1::merge({-large, no, small});
  check(merge.value * 10 + merge.index, 31, -30);
}

BOOST_AUTO_TEST_CASE(a_header_may_give_its_index) {
  const Counter i = count_to(x);
  const Value count = variable(graph.constant(10));
  const auto [last, inside] = v1::switch_on(count, i.goes_on);
  v1::next_iteration(count, inside + i.now.node().output(1));
  check(v1::exit(last), 12, 12);
}

BOOST_AUTO_TEST_CASE(a_variable_may_lack_a_switch_or_an_exit_or_have_two_exits) {
  const Counter i = count_to(x);
  const Value previous = variable(graph.constant(7));
  v1::next_iteration(previous, i.inside);
  const Value sum = variable(graph.constant(0));
  const auto [last, inside] = v1::switch_on(sum, i.goes_on);
  v1::next_iteration(sum, inside + previous);
  check(v1::exit(last) * v1::exit(last), 64, 64);
}

BOOST_AUTO_TEST_CASE(two_variables_may_share_an_enter) {
  const Counter i = count_to(x);
  const Value entered = v1::enter(x, "loop");
  Value result = x;
  for (const int step : {1, 10}) {
    const Value header = v1::header(entered);
    const auto [last, inside] = v1::switch_on(header, i.goes_on);
    v1::next_iteration(header, add(inside, step));
    result = result + v1::exit(last);
  }
  check(result, 42, 42);
}

BOOST_AUTO_TEST_CASE(a_loop_may_go_on_while_its_predicate_is_false_and_work_before_its_exit) {
  const Value n = variable(x);
  const Value squared = n * n;
  const auto [inside, last] = v1::switch_on(squared, squared > fixed(graph.constant(50)));
  v1::next_iteration(n, inside);
  check(v1::exit(-last), -81, -81);
}

BOOST_AUTO_TEST_CASE(an_effect_of_the_condition_runs_once_for_each_test_though_the_body_uses_it) {
  const Value step = variable(graph.constant(1));
  const Value seen = add_in_loop(step);
  const auto [last, inside] = v1::switch_on(seen, seen < fixed(x * x));
  v1::next_iteration(step, add(inside, 1));
  const Value result = v1::exit(last);  // The total goes 1, 3, 7, 15.
  check(result * 100 + total.read({result}), 1515, 1515);
}

BOOST_AUTO_TEST_CASE(an_effect_may_come_between_the_last_test_and_an_exit) {
  const Value result = v1::exit(add_in_loop(count_to(x).last));
  check(result + total.read({result}), 6, 6);
}

BOOST_AUTO_TEST_CASE(a_loop_is_in_a_branch_if_just_one_of_its_enters_is) {
  const auto [no, yes] = v1::switch_on(x, p);
  const Counter i = count_to(yes);
  const Value result = joined(-no, v1::exit(i.last));
  check(result, -3, 3);
}

BOOST_AUTO_TEST_CASE(a_loop_in_a_branch_may_test_the_predicate_of_that_branch_again) {
  const auto [no, yes] = v1::switch_on(x, p);
  const Counter i = count_to(yes);
  const Value sum = variable(x);
  const auto [last, inside] = v1::switch_on(sum, i.goes_on);
  v1::next_iteration(sum, inside + v1::switch_on(fixed(yes), fixed(p)).if_true);
  check(joined(-no, v1::exit(last)), -3, 12);
}

BOOST_AUTO_TEST_CASE(a_predicate_may_come_into_a_loop_by_two_enters) {
  const Counter i = count_to(x);
  const Value n = variable(x);
  const auto [last, inside] = v1::switch_on(n, i.goes_on);
  v1::next_iteration(n, joined(-v1::switch_on(inside, fixed(p)).if_false,
                               add(v1::switch_on(inside, fixed(identity(p))).if_true, 1)));
  check(v1::exit(last), -3, 6);
}

BOOST_AUTO_TEST_CASE(a_frame_that_never_goes_round_is_taken_away) {
  const Graph raised = check(v1::exit(-v1::enter(x, "once")), -3, -3);
  BOOST_TEST(count_functional_nodes(raised) == 0);
}

BOOST_AUTO_TEST_CASE(a_variable_that_is_not_kept_takes_its_effects_with_it) {
  const Counter i = count_to(x);
  const Value unused = variable(x);
  const auto [last, inside] = v1::switch_on(unused, i.goes_on);
  v1::next_iteration(unused, add_in_loop(inside));
  v1::exit(last);
  check(total.read({v1::exit(i.last)}), 0, 0);
}

BOOST_AUTO_TEST_CASE(a_reference_variable_in_a_loop_becomes_a_resource) {
  const Value ref = reference_variable(10);
  const Value entered =
      apply_op("RefEnter", {ref}, {{"frame_name", std::string("loop")}, {"is_constant", true}});
  const Value i = variable(x);
  const auto [last, inside] = v1::switch_on(i, i > fixed(graph.constant(0)));
  v1::next_iteration(i, after({apply_op("AssignAdd", {entered, inside})}, add(inside, -1)));
  const Graph raised = check(after({v1::exit(last)}, ref), 16, 16);
  BOOST_TEST(raised.node("ref").op() == "VarHandleOp");
}

BOOST_AUTO_TEST_CASE(a_reference_variable_in_a_branch_becomes_a_resource) {
  const Value ref = reference_variable(10);
  const Node& routed = graph.add({"RefSwitch", {ref, p}});
  check(joined(routed.output(0), apply_op("AssignSub", {routed.output(1), x})), 10, 7);
}

BOOST_AUTO_TEST_CASE(v1_nodes_inside_a_function_are_raised_too) {
  const auto body = [&] {
    return cond(
        p, [&] { return x + 1; }, [&] { return -x; });
  };
  check(call(graph, body), -3, 4);
}

BOOST_AUTO_TEST_CASE(names_outside_control_flow_stay_and_can_be_fed) {
  const Value limit = graph.constant(100, "limit");
  const Value result = while_loop(
      identity(x, "start"), [&](Value n) { return n < limit; }, [](Value n) { return n * 2; });
  identity(result, "y");
  for (const Graph& converted : {to_functional(graph), to_v1(to_functional(graph))}) {
    const Trial trial{{{"start", 5}, {"limit", 30}}, {"y", result}};
    trial.check(converted, {40, 40});
  }
}

BOOST_AUTO_TEST_CASE(a_kept_while_keeps_all_its_ports_when_it_is_lowered) {
  const auto [i, n] = while_loop(
      std::tuple(graph.constant(0), x), [](Value k, Value) { return k < 2; },
      [](Value k, Value m) { return std::tuple(k + 1, m * m); }, {.form = Form::functional});
  Trial{{{"x", 3}}, {i, n}}.check(to_v1(graph, {n}), {2, 81});
}

BOOST_AUTO_TEST_CASE(what_has_no_counterpart_is_refused_by_name) {
  const auto [no, yes] = v1::switch_on(x, p);
  BOOST_TEST(refuses(identity(yes, "maybe"), "maybe", "may be dead"));
  const Value unrelated = v1::switch_on(x, x > 0).if_true;
  BOOST_TEST(refuses(v1::merge({no, unrelated}, "race").value, "race", "exactly one"));

  const Counter i = count_to(x);
  BOOST_TEST(refuses(identity(i.inside, "inner"), "inner", "inside frame 'loop'"));
  const Value early = v1::switch_on(i.inside, equal(i.now, fixed(graph.constant(1)))).if_true;
  BOOST_TEST(refuses(v1::exit(early, "early"), "early", "last iteration"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace sluice::testing

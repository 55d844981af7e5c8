/// Gradients of loops that differ in one respect from those that builders usually make.

#include <sluice/v1.h>

#include "gradients/support.h"

namespace sluice::testing {
namespace {

/// `do { y = work(now); now = y; } while (now before the work < 4)`, from x.
struct DoWhile {
  explicit DoWhile(Value x) : now(v1::header(v1::enter(x, "loop"))) {}

  /// Returns the side of the Switch that leaves the loop.
  Value close(Value worked) const {
    const auto [last, again] = v1::switch_on(worked, now < v1::constant(4.0, now));
    v1::next_iteration(now, again);
    return last;
  }
  const Node& add_one_to(const Variable& variable, Dependency first) const {
    const Value handle = v1::enter(variable.handle(), "loop", {.is_constant = true});
    return now.graph().add({"AssignAddVariableOp", {handle, v1::constant(1.0, first)}});
  }

  Value now;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(loop_variants)

BOOST_AUTO_TEST_CASE(a_counter_may_start_anywhere_and_step_by_any_amount) {
  in_both_forms([](Form form) {
    for (const int stride : {1, 2}) {
      Graph graph = new_graph();
      const Value x = graph.placeholder<double>("x", Shape{});
      const auto goes_on = [&](Value i, Value /*p*/) { return i < 5 + 2 * stride; };
      const auto step = [&](Value i, Value p) { return std::tuple(i + stride, p * x); };
      const Value cube =
          std::get<1>(while_loop(std::tuple(graph.constant(5), x), goes_on, step, {.form = form}));
      BOOST_TEST(number(gradient(cube, x), {{x, 2.0}}) == 12.0);
    }
  });
}

BOOST_AUTO_TEST_CASE(
    a_variable_that_grows_and_is_not_a_result_starts_from_zeros_of_its_last_shape) {
  in_both_forms([](Form form) {
    Graph graph = new_graph();
    const Value x = graph.placeholder<double>("x", Shape{1});
    const auto step = [](Value /*i*/, const std::array<Value, 2>& s) {
      return std::array{s[0] + sum(s[1]), concat({s[1], s[1]}, 0)};
    };
    const Value total = repeat(3, std::array{graph.constant(0.0), x}, step, form)[0];
    BOOST_TEST(same(fetch({gradient(total, x)}, {{x, doubles("[1]")}})[0], doubles("[7]")));
  });
}

BOOST_AUTO_TEST_CASE(branches_that_each_return_another_argument_pass_neither_through) {
  for (const bool picks_a : {false, true}) {
    Graph graph = new_graph();
    const Value a = graph.placeholder<double>("a", Shape{});
    const Value b = graph.placeholder<double>("b", Shape{});
    const Value p = graph.placeholder<bool>("p", Shape{});
    const auto step = [&](Value /*i*/, Value y) {
      return y * cond(
                     p, [&] { return a; }, [&] { return b; }, {.form = Form::functional});
    };
    const Value x = graph.placeholder<double>("x", Shape{});
    const Value slope = gradient(repeat(2, x, step, Form::functional), x);
    BOOST_TEST(number(slope, {{x, 1.0}, {a, 2.0}, {b, 3.0}, {p, picks_a}}) == (picks_a ? 4 : 9));
  }
}

BOOST_AUTO_TEST_CASE(the_exit_of_a_do_while_still_waits_for_its_effects_once_differentiated) {
  Graph graph = new_graph();
  const Value x = graph.placeholder<double>("x", Shape{});
  const Variable exits(graph, "exits", 0.0);
  const DoWhile loop(x);
  const Value last = loop.close(loop.now + loop.now);
  const Value y =
      graph.add({.op = "Exit", .inputs = {last}, .after = {loop.add_one_to(exits, identity(last))}})
          .output();
  const Value slope = gradient(y, x);
  const Executor executor(graph, {.threads = 1});
  executor.run({}, {}, {exits.initializer()});
  BOOST_TEST(same(executor.run({{x, 1.0}}, {y})[0], 8.0));
  BOOST_TEST(same(executor.state().get("exits"), 1.0));
  BOOST_TEST(same(executor.run({{x, 1.0}}, {slope})[0], 8.0));
}

BOOST_AUTO_TEST_CASE(a_gradient_that_would_repeat_the_last_read_of_a_do_while_is_refused) {
  Graph graph = new_graph();
  const Value x = graph.placeholder<double>("x", Shape{});
  const Variable factor(graph, "factor", 2.0);
  const DoWhile loop(x);
  const Value handle = v1::enter(factor.handle(), "loop", {.is_constant = true});
  const Value read =
      graph.add({"ReadVariableOp", {handle}, {{"dtype", DType::float64}}, "read", {loop.now}})
          .output();
  const Value y = v1::exit(loop.close(after({loop.add_one_to(factor, read)}, loop.now * read)));
  BOOST_TEST(fails_with("not a loop variable", [&] { gradient(y, x); }));
}

BOOST_AUTO_TEST_CASE(a_ref_that_the_loop_writes_counts_as_it_was_read) {
  Graph graph = decode_graph(R"(
    x: float64[] = Placeholder()
    v: &float64 = VariableV2() {dtype = float64, shape = shape[]}
    one: float64 = Const() {value = float64[] 1}
    init: &float64 = Assign(v, one)
    ref: &float64 = RefEnter(v, ^init) {frame_name = "loop", is_constant = true}
    enter: float64 = Enter(x) {frame_name = "loop"}
    now: float64, int32 = Merge(enter, next)
    limit: float64 = Const(^now) {value = float64[] 20}
    below: bool = Less(now, limit)
    test: float64, float64 = Switch(now, below)
    inside: float64 = Identity(test:1)
    factor: float64 = Square(ref, ^inside)
    step: float64 = Const(^factor) {value = float64[] 1}
    raise: &float64 = AssignAdd(ref, step)
    product: float64 = Mul(inside, factor)
    next: float64 = NextIteration(product, ^raise)
    y: float64 = Exit(test))",
                             standard_ops());
  BOOST_TEST(number(gradient(graph.value("y"), graph.value("x")), {{"x", 1.0}}) == 1 * 4 * 9);
}

BOOST_AUTO_TEST_CASE(a_merge_that_takes_one_value_twice_passes_its_gradient_once) {
  Graph graph = new_graph();
  const Value x = graph.placeholder<double>("x", Shape{});
  const Value y = square(x);
  BOOST_TEST(number(gradient(v1::merge({y, y}).value, x), {{x, 3.0}}) == 6.0);
}

BOOST_AUTO_TEST_CASE(a_table_that_a_function_takes_twice_has_one_running_sum) {
  Graph graph = new_graph();
  const Value x = graph.placeholder<double>("x", Shape{2});
  const auto step = [&](Value i, Value total) {
    const Value copy = identity(x);
    return total + call(graph, [&] { return gather(x, i) * gather(copy, 1 - i); });
  };
  const Value y = repeat(2, graph.constant(0.0), step, Form::v1);
  BOOST_TEST(same(fetch({gradient(y, x)}, {{x, doubles("[3, 5]")}})[0], doubles("[10, 6]")));
}

BOOST_AUTO_TEST_CASE(a_function_whose_result_never_leaves_its_loop_is_refused) {
  const Graph graph = decode_graph(R"(
    x: float64[] = Placeholder()
    y: float64 = PartitionedCall(x) {f = @f}
    function @f(a: float64) {
      enter: float64 = Enter(a) {frame_name = "loop"}
      now: float64, int32 = Merge(enter, next)
      go: bool = Cast(now)
      test: float64, float64 = Switch(now, go)
      next: float64 = NextIteration(test:1)
      return (test)
    })",
                                   standard_ops());
  BOOST_TEST(
      fails_with("inside frame 'loop'", [&] { gradient(graph.value("y"), graph.value("x")); }));
}

BOOST_AUTO_TEST_CASE(a_source_that_is_never_live_has_a_gradient_that_is_never_live) {
  Graph graph = new_graph();
  const Value x = graph.placeholder<double>("x");
  const auto [one_side, other_side] = v1::switch_on(x, sum(x) > 0.0);
  const Value slope = gradient(square(x), one_side + other_side);
  BOOST_TEST(fails_with("dead", [&] { number(slope, {{x, 1.0}}); }));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing

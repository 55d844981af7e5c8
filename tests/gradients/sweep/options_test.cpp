#include "gradients/support.h"

namespace sluice::testing {

BOOST_AUTO_TEST_SUITE(asking)

BOOST_AUTO_TEST_CASE(targets_are_summed_with_their_seeds) {
  Graph graph = new_graph();
  const Value x = graph.constant(doubles("[1, 2]"));
  const Values seeds = {graph.constant(doubles("[10, 100]")), Value(), graph.constant(0.5)};
  const Gradients found = gradients({x * x, sum(x), x * 4.0}, {x}, {.seeds = seeds});
  BOOST_TEST(same(fetch(found)[0], doubles("[23, 403]")));
}

BOOST_AUTO_TEST_CASE(an_unconnected_source_is_absent_or_zeros_as_asked) {
  Graph graph = new_graph();
  const Value x = graph.constant(doubles("[1, 2]"));
  const Value y = cast(cast(x, DType::int32), DType::float64) + stop_gradient(x);
  BOOST_TEST(!gradients({y}, {x})[0]);
  BOOST_TEST(
      same(fetch(gradients({y}, {x}, {.unconnected = Unconnected::zeros}))[0], doubles("[0, 0]")));
}

BOOST_AUTO_TEST_CASE(a_source_that_a_loop_carries_but_never_uses_is_absent) {
  in_both_forms([](Form form) {
    Graph graph = new_graph();
    const Value x = graph.constant(2.0);
    const Value idle = graph.constant(3.0);
    const auto step = [](Value /*i*/, const std::pair<Value, Value>& s) {
      return std::pair(s.first * s.first, s.second * s.first);
    };
    const Gradients found = gradients({repeat(2, std::pair(x, idle), step, form).first}, {x, idle});
    BOOST_TEST(number(found[0]) == 32.0);
    BOOST_TEST(!found[1]);
  });
}

BOOST_AUTO_TEST_CASE(a_gradient_reaches_a_stop_but_does_not_pass_it) {
  Graph graph = new_graph();
  const Value x = graph.constant(3.0);
  const Value doubled = x * 2.0;
  const Value y = doubled * x;
  const Gradients partial = gradients({y}, {x, doubled}, {.stop_at = {doubled}});
  BOOST_TEST(number(partial[0]) == 6.0);
  BOOST_TEST(number(partial[1]) == 3.0);
  BOOST_TEST(number(gradients({y}, {x, doubled})[0]) == 12.0);
}

BOOST_AUTO_TEST_CASE(a_body_may_take_a_step_of_gradient_descent) {
  in_both_forms([](Form outer) {
    in_both_forms([&](Form inner) {
      Graph graph = new_graph();
      const Value start = graph.placeholder<double>("start", Shape{});
      const Value w = graph.placeholder<double>("w", Shape{});
      const auto step = [&](Value /*i*/, Value x) {
        const Gradients slopes = gradients({power_by_loop(x, 2, inner) * w}, {x, w});
        return x - 0.125 * slopes[0] + 0.0 * slopes[1];
      };
      const Value end = repeat(3, start, step, outer);
      BOOST_TEST(number(end, {{start, 8.0}, {w, 2.0}}) == 1.0);
      BOOST_TEST(has_true_derivatives(end, {start, w}, {{start, 0.8}, {w, 0.3}}));
    });
  });
}

BOOST_AUTO_TEST_CASE(a_branch_or_a_condition_may_ask_for_a_gradient) {
  in_both_forms([](Form form) {
    Graph graph = new_graph();
    const Value x = graph.placeholder<double>("x");
    const Value slope = cond(
        x > 0.0, [&] { return gradient(x * 3.0, x); }, [&] { return gradient(x * x, x); },
        {.form = form});
    BOOST_TEST(number(slope, {{x, 1.0}}) == 3.0);
    BOOST_TEST(number(slope, {{x, -2.0}}) == -4.0);
    const auto is_steep = [](Value v) { return gradient(v * v, v) > 1.0; };
    const Value flat = while_loop(x, is_steep, [](Value v) { return v / 2.0; }, {.form = form});
    BOOST_TEST(number(flat, {{x, 3.0}}) == 0.375);
  });
}

BOOST_AUTO_TEST_CASE(a_path_that_leaves_the_body_is_refused_rather_than_missed) {
  in_both_forms([](Form form) {
    Graph graph = new_graph();
    const Value w = graph.constant(2.0);
    const Value outside = identity(w * w, "outside");
    const auto step = [&](Value /*i*/, Value x) { return gradient(x * w * outside, w); };
    BOOST_TEST(fails_with("'outside' depends on it outside", [&] { repeat(1, w, step, form); }));
  });
}

BOOST_AUTO_TEST_CASE(bad_requests_are_named) {
  Graph graph = new_graph();
  const Value x = graph.placeholder<double>("x", {2});
  const Value n = graph.placeholder<int>("n");
  const Value three = graph.constant(doubles("[1, 2, 3]"));
  BOOST_TEST(fails_with("must be a float", [&] { gradient(n, x); }));
  BOOST_TEST(fails_with("with respect to int32", [&] { gradient(x, n); }));
  BOOST_TEST(fails_with("2 seeds for 1", [&] { gradient(x, x, {.seeds = {x, x}}); }));
  BOOST_TEST(fails_with("its seed 'n' is int32", [&] { gradient(x, x, {.seeds = {n}}); }));
  BOOST_TEST(fails_with("seed", [&] { gradient(x, x, {.seeds = {three}}); }));

  const Value y = identity(power_by_loop(x, n, Form::v1), "y");
  const Graph loaded = decode_graph(encode_graph(y.graph()), graph.ops());
  BOOST_TEST(fails_with("inside frame 'while'",
                        [&] { gradient(loaded.value("y"), loaded.value("while/Mul")); }));
}

BOOST_AUTO_TEST_CASE(an_op_without_a_rule_matters_only_if_a_gradient_comes_to_it) {
  Graph graph = new_graph();
  const Value x = graph.constant(2.0);
  const Value w = graph.constant(0.0);
  GradientRules rules;
  rules.add("Mul", *standard_gradient_rules().find("Mul"));
  const Value y = x * cos(w);
  BOOST_TEST(number(gradient(y, x, {.rules = &rules})) == 1.0);
  BOOST_TEST(fails_with("Cos has no gradient rule", [&] { gradient(y, w, {.rules = &rules}); }));
  rules.add("Cos",
            [](const Node& /*node*/, Value dy) { return Gradients{cast(dy, DType::float32)}; });
  BOOST_TEST(fails_with("its rule gave float32", [&] { gradient(y, w, {.rules = &rules}); }));
}

BOOST_AUTO_TEST_CASE(a_rule_may_hold_loops_and_branches_of_its_own) {
  in_both_forms([](Form form) {
    GradientRules rules = standard_gradient_rules();
    rules.add("Sin", [&](const Node& node, Value dy) {
      const Value x = node.input(0);
      const auto cubed = [&] { return power_by_loop(x, 3, form); };
      return Gradients{dy * cond(x > 0.0, cubed, [&] { return x; }, {.form = form})};
    });
    Graph graph = new_graph();
    const Value x = graph.placeholder<double>("x");
    const Value y = repeat(
        2, graph.constant(0.0), [&](Value /*i*/, Value s) { return s + sin(x); }, form);
    const Value slope = gradient(y, x, {.rules = &rules});
    BOOST_TEST(number(slope, {{x, 2.0}}) == 16.0);
    BOOST_TEST(number(slope, {{x, -2.0}}) == -4.0);
  });
}

BOOST_AUTO_TEST_CASE(a_custom_gradient_holds_in_loops_and_branches_and_in_a_file) {
  in_both_forms([](Form form) {
    Graph graph = new_graph();
    const Value x = graph.placeholder<double>("x");
    const Value limit = graph.constant(3.0);
    const auto clipped = [&](Value v) {
      return custom_gradient(
          v, [](Value u) { return u * 2.0; },
          [&](Value /*u*/, Value /*y*/, Value dy) { return minimum(dy * 2.0, limit); });
    };
    const auto step = [&](Value i, Value v) {
      return cond(
          i > 0, [&] { return clipped(v); }, [&] { return v * 10.0; }, {.form = form});
    };
    identity(repeat(4, x, step, form), "y");
    const Graph loaded = decode_graph(encode_graph(graph), graph.ops());
    BOOST_TEST(number(loaded.value("y"), {{"x", 1.0}}) == 80.0);
    BOOST_TEST(number(gradient(loaded.value("y"), loaded.value("x")), {{"x", 1.0}}) == 30.0);
  });
}

BOOST_AUTO_TEST_CASE(a_custom_gradient_can_be_differentiated_again) {
  Graph graph = new_graph();
  const Value x = graph.placeholder<double>("x");
  const auto softplus = [](Value u) { return log(1.0 + exp(u)); };
  const auto pullback = [](Value /*u*/, Value y, Value dy) { return dy * (1.0 - exp(-y)); };
  const Value y = custom_gradient(x, softplus, pullback);
  BOOST_TEST(number(gradient(y, x), {{x, 1000.0}}) == 1.0);
  BOOST_TEST(has_true_derivatives(y, {x}, {{x, 0.3}}));
}

BOOST_AUTO_TEST_CASE(a_float_that_is_popped_from_a_stack_is_refused) {
  Graph graph = new_graph();
  const Value x = graph.constant(2.0);
  const Value stack = apply_op("StackV2", {graph.constant(-1)}, {{"elem_type", DType::float64}});
  const Value pushed = apply_op("StackPushV2", {stack, x});
  const Value popped =
      graph.add({"StackPopV2", {stack}, {{"elem_type", DType::float64}}, "pop", {pushed}}).output();
  BOOST_TEST(error_from([&] { gradient(popped * x, x); }).node() == "pop");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing

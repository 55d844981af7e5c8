#include <sluice/sluice.h>

#include "gradients/support.h"

namespace sluice::testing {
namespace {

struct WithScalar {
  Graph graph{standard_ops()};
  Value x = graph.placeholder<double>("x", Shape{});
  Value n = graph.placeholder<int>("n", Shape{});
  Value one = graph.constant(1.0);
  std::vector<Feed> feeds = {{x, 2.0}, {n, 3}};
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(forward_mode, WithScalar)

BOOST_AUTO_TEST_CASE(a_loop_carries_its_tangent_in_every_form_and_way) {
  in_every_form_and_way([&](Form form, const ExecutorOptions& way) {
    const Value slope = jvp(power_by_loop(x, n, form), x, graph.constant(10.0));
    BOOST_TEST(same(fetch({slope}, feeds, way)[0], 120.0));
    BOOST_TEST(same(fetch({slope}, {{x, 2.0}, {n, 0}}, way)[0], 0.0));
  });
}

BOOST_AUTO_TEST_CASE(a_loop_keeps_no_history_and_the_graph_keeps_its_form) {
  jvp(power_by_loop(x, n, Form::functional), x, one);
  BOOST_TEST(count_of("Switch", graph) == 0U);
  jvp(power_by_loop(x, n, Form::v1), x, one);
  BOOST_TEST(count_of("LoopCond", graph) == 1U);
  BOOST_TEST(count_of("TensorListPushBack", graph) == 0U);
}

BOOST_AUTO_TEST_CASE(a_branch_that_is_not_taken_leaks_no_nan) {
  in_both_forms([&](Form form) {
    const Value y = cond(
        x > 0, [&] { return x * x; }, [&] { return sqrt(-x); }, {.form = form});
    BOOST_TEST(number(jvp(y, x, one), feeds) == 4);
  });
}

BOOST_AUTO_TEST_CASE(a_loop_may_start_from_a_constant_at_which_the_slope_is_infinite) {
  const std::array<Value (*)(Value), 3> roots = {sqrt, [](Value a) { return pow(a, 0.5); },
                                                 [](Value a) { return exp(log(a) / 2); }};
  for (const auto root : roots) {
    in_both_forms([&](Form form) {
      const auto step = [&](Value /*i*/, Value a) { return root(a) + x * x; };
      BOOST_TEST(
          close(fetch({jvp(repeat(2, graph.constant(0.0), step, form), x, one)}, feeds)[0], 5.0));
    });
  }
}

BOOST_AUTO_TEST_CASE(a_branch_inside_another_on_the_same_predicate_has_one_live_tangent) {
  const Value is_positive = x > 0;
  const auto inner = [&] {
    return cond(
        is_positive, [&] { return x * x; }, [&] { return sin(x); });
  };
  const Value slope = jvp(cond(is_positive, inner, inner), x, one);
  BOOST_TEST(number(slope, feeds) == 4);
  BOOST_TEST(number(slope, {{x, 0.0}}) == 1);
}

BOOST_AUTO_TEST_CASE(it_composes_with_reverse_mode_in_both_orders) {
  in_both_forms([&](Form form) {
    const Value y = power_by_loop(x, n, form);
    BOOST_TEST(number(hvp(y, x, graph.constant(0.5)), feeds) == 6);
    BOOST_TEST(number(gradient(jvp(y, x, one), x), feeds) == 12);
    BOOST_TEST(number(jvp(jvp(y, x, one), x, one), feeds) == 12);
  });
}

BOOST_AUTO_TEST_CASE(the_direction_may_come_out_of_the_loop_itself) {
  in_both_forms([&](Form form) {
    const Value y = power_by_loop(x, n, form);
    BOOST_TEST(number(jvp(y, x, y), feeds) == 12 * 8);
    BOOST_TEST(number(hvp(y, x, gradient(y, x)), feeds) == 12 * 12);
  });
}

BOOST_AUTO_TEST_CASE(it_can_be_used_in_a_body_that_is_being_built) {
  in_both_forms([&](Form form) {
    const auto newton_step = [&](Value /*i*/, Value root) {
      const Value error = root * root - x;
      return root - error / jvp(error, root, one);
    };
    BOOST_TEST(close(fetch({repeat(6, one, newton_step, form)}, feeds)[0], std::sqrt(2.0)));
  });
}

BOOST_AUTO_TEST_CASE(a_variable_that_a_loop_reads_has_a_tangent) {
  const Variable v(graph, "v", Tensor(2.0));
  in_both_forms([&](Form form) {
    const Value y = repeat(
        n, one, [&](Value /*i*/, Value p) { return p * v.read(); }, form);
    const Value slope = jvp(y, v.handle(), one);
    const Executor executor(graph);
    executor.run({}, {}, {v.initializer()});
    BOOST_TEST(same(executor.run(feeds, {slope})[0], 12.0));
  });
}

BOOST_AUTO_TEST_CASE(a_custom_gradient_is_honoured) {
  const auto tripled = [](Value /*x*/, Value /*y*/, Value dy) { return 3 * dy; };
  in_both_forms([&](Form form) {
    const auto step = [&](Value /*i*/, Value p) {
      return custom_gradient(
          p, [](Value v) { return v + 1; }, tripled);
    };
    Value slope;
    BOOST_TEST(warnings_from([&] { slope = jvp(repeat(n, x, step, form), x, one); }).empty());
    BOOST_TEST(number(slope, feeds) == 27);
  });
}

BOOST_AUTO_TEST_CASE(a_custom_gradient_that_clips_is_taken_as_for_small_gradients_with_a_warning) {
  const auto clipped = [](Value /*x*/, Value /*y*/, Value dy) { return minimum(2 * dy, 1.0); };
  const Value y = custom_gradient(
      x, [](Value v) { return identity(v); }, clipped);
  Value slope;
  const std::string warnings = warnings_from([&] { slope = jvp(y, x, graph.constant(5.0)); });
  BOOST_TEST(warnings.find("may not be linear") != std::string::npos);
  BOOST_TEST(number(slope, feeds) == 10);
}

BOOST_AUTO_TEST_CASE(a_mix_of_values_has_a_tangent_of_its_own_structure) {
  const Value w = graph.constant(5.0);
  const auto [product, wave] =
      jvp(std::pair(x * w, sin(w)), std::pair(x, w), std::pair(one, graph.constant(0.0)));
  BOOST_TEST(number(product, feeds) == 5);
  BOOST_TEST(number(wave, feeds) == 0);
  const auto [by_x, by_w] = hvp(x * x * w, std::pair(x, w), std::pair(one, one));
  BOOST_TEST(number(by_x, feeds) == 14);
  BOOST_TEST(number(by_w, feeds) == 4);
}

BOOST_AUTO_TEST_CASE(an_unconnected_target_has_no_tangent_or_else_zeros) {
  BOOST_TEST(!tangents({stop_gradient(x)}, {x}, {one})[0]);
  BOOST_TEST(number(jvp(stop_gradient(x), x, one), feeds) == 0);
}

BOOST_AUTO_TEST_CASE(a_request_that_makes_no_sense_is_refused_and_leaves_the_graph_alone) {
  const Value y = apply_op("PreventGradient", {power_by_loop(x, n, Form::v1)});
  const Value pair = graph.constant(doubles("[1, 2]"));
  const std::size_t size = graph.nodes().size();
  BOOST_TEST(fails_with("PreventGradient", [&] { jvp(y, x, one); }));
  BOOST_TEST(fails_with("0 tangents for 1 sources", [&] { tangents({y}, {x}, {}); }));
  BOOST_TEST(fails_with("float64[2]", [&] { jvp(y, x, pair); }));
  BOOST_TEST(fails_with("no tangent of int32", [&] { jvp(n, x, one); }));
  BOOST_TEST(graph.nodes().size() == size);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing

#include <sluice/sluice.h>

#include "gradients/support.h"

namespace sluice::testing {
namespace {

struct WithVector {
  Tensor run(Value y) const { return Executor(graph).run(feeds, {y})[0]; }

  Graph graph{standard_ops()};
  Value x = graph.placeholder<double>("x", {2});
  std::vector<Feed> feeds = {{x, Tensor::of({1.0, 2.0})}};
};

void in_every_mode(const std::function<void(const GradientOptions&)>& check) {
  BOOST_TEST_CONTEXT("the cheaper mode") { check({}); }
  BOOST_TEST_CONTEXT("by rows") { check({.jacobian_mode = DerivativeMode::reverse}); }
  BOOST_TEST_CONTEXT("by columns") { check({.jacobian_mode = DerivativeMode::forward}); }
}

/// How often a run of the Jacobian of y goes round its loop.
std::int64_t passes_for(Value y, Value x, const std::vector<Feed>& feeds) {
  const Value slopes = jacobian(y, x);
  Profile profile;
  Executor(y.graph(), {1, Schedule::dataflow}).run(feeds, {slopes}, {}, {.profile = &profile});
  return static_cast<std::int64_t>(profile.ops["OneHot"].calls);
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(jacobian_matrices, WithVector)

BOOST_AUTO_TEST_CASE(a_jacobian_has_the_axes_of_the_target_and_then_of_the_source) {
  const Value y = reshape(concat({square(x), x * gather(x, 0)}, 0), {1, 4});
  const Value empty = gather(x, Tensor::zeros(DType::int32, {0}));
  in_every_mode([&](const GradientOptions& mode) {
    BOOST_TEST(jacobian(y, x, mode).shape() == (PartialShape{1, 4, 2}));
    BOOST_TEST(close(run(jacobian(y, x, mode)), doubles("[[[2, 0], [0, 4], [2, 0], [2, 1]]]")));
    BOOST_TEST(close(run(jacobian(sum(y), x, mode)), doubles("[6, 5]")));
    BOOST_TEST(run(jacobian(empty, x, mode)).shape() == (Shape{0, 2}));
  });
}

BOOST_AUTO_TEST_CASE(the_hessian_of_a_scan_matches_the_closed_form) {
  // x0^2 x1^2
  const auto step = [](Value product, Value item) {
    return std::pair(product * square(item), item);
  };
  in_both_forms([&](Form form) {
    const Value y = scan(graph.constant(1.0), x, step, {.form = form}).first;
    in_every_mode([&](const GradientOptions& mode) {
      BOOST_TEST(close(run(hessian(y, x, mode)), doubles("[[8, 8], [8, 2]]")));
    });
    BOOST_TEST(close(run(hessian(y, x, {.snapshots = 1})), doubles("[[8, 8], [8, 2]]")));
  });
}

BOOST_AUTO_TEST_CASE(a_variable_has_a_hessian) {
  const Variable v(graph, "v", Tensor::of({1.0, 2.0}));
  const Value curvature = hessian(sum(pow(v.read(), 3)), v.handle());
  const Executor executor(graph);
  executor.run({}, {}, {v.initializer()});
  BOOST_TEST(close(executor.run({}, {curvature})[0], doubles("[[6, 0], [0, 12]]")));
}

BOOST_AUTO_TEST_CASE(several_sources_share_one_loop_and_one_that_is_unconnected_gets_zeros) {
  const Value scale = graph.constant(3.0);
  const Value unused = graph.constant(doubles("[1, 2, 3]"));
  in_every_mode([&](GradientOptions mode) {
    mode.unconnected = Unconnected::zeros;
    const Gradients all = jacobians(scale * x, {x, unused, scale}, mode);
    BOOST_TEST(same(run(all[0]), doubles("[[3, 0], [0, 3]]")));
    BOOST_TEST(same(run(all[1]), doubles("[[0, 0, 0], [0, 0, 0]]")));
    BOOST_TEST(same(run(all[2]), doubles("[1, 2]")));
  });
  BOOST_TEST(count_of("LoopCond", graph) == 3U);
}

BOOST_AUTO_TEST_CASE(it_takes_the_fewer_passes_even_if_only_the_run_knows_the_sizes) {
  const Value open = graph.placeholder<double>("open");
  feeds.push_back({open, doubles("[1, 2, 3]")});
  BOOST_TEST(passes_for(concat({x, x, x}, 0), x, feeds) == 2);
  BOOST_TEST(passes_for(gather(x, Tensor::of({1})), x, feeds) == 1);
  BOOST_TEST(passes_for(concat({open, open}, 0), open, feeds) == 3);
  BOOST_TEST(passes_for(gather(open, Tensor::of({1, 0})), open, feeds) == 2);
  BOOST_TEST(same(run(jacobian(square(open), open)), doubles("[[2, 0, 0], [0, 4, 0], [0, 0, 6]]")));
}

BOOST_AUTO_TEST_CASE(its_graph_does_not_grow_with_the_number_of_elements) {
  const auto nodes_for = [](int size) {
    Graph graph(standard_ops());
    const Value x = graph.placeholder<double>("x", {size});
    jacobian(power_by_loop(x, 5, Form::v1), x);
    return summarize(graph).node_count;
  };
  BOOST_TEST(nodes_for(10'000) == nodes_for(1'000'000));
}

BOOST_AUTO_TEST_CASE(every_row_and_column_sees_the_same_random_draw) {
  const Value noise = apply_op("RandomUniform", {shape_of(x)}, {{"dtype", DType::float64}});
  in_both_forms([&](Form form) {
    const auto step = [&](Value /*i*/, Value v) {
      return v * noise * apply_op("RandomUniform", {shape_of(x)}, {{"dtype", DType::float64}});
    };
    // It is linear in x, and has more rows than columns.
    const Value y = repeat(3, x, step, form);
    const Value twice = concat({y, y}, 0);
    const auto results = fetch({sum(jacobian(twice, x) * x, {1}), twice}, feeds);
    BOOST_TEST(close(results[0], results[1], 1e-12));
    BOOST_TEST(fails_with("use reverse mode",
                          [&] { jacobian(twice, x, {.jacobian_mode = DerivativeMode::forward}); }));
  });
}

BOOST_AUTO_TEST_CASE(a_functional_graph_stays_functional) {
  const Value y = power_by_loop(x, 3, Form::functional);
  in_every_mode([&](const GradientOptions& mode) {
    BOOST_TEST(same(run(jacobian(y, x, mode)), doubles("[[3, 0], [0, 12]]")));
  });
  BOOST_TEST(count_of("Switch", graph) == 0U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing

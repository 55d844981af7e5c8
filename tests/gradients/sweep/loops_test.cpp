/// What holds of the gradients of loops and branches in both forms.

#include "gradients/saved_types.h"
#include "gradients/support.h"
#include "random_programs.h"

namespace sluice::testing {
namespace {

/// The loss, its gradients, and the gradients of the sum of their squares.
std::vector<Tensor> derivatives_of(const RandomProgram& program, const GradientOptions& options,
                                   const ExecutorOptions& way) {
  Values values = {program.loss};
  Values squares;
  for (const Value slope : gradients({program.loss}, program.inputs, options)) {
    squares.push_back(square(values.emplace_back(slope)));
  }
  for (const Value curve : gradients(squares, program.inputs, options)) values.push_back(curve);
  return fetch(values, program.feeds, way);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(both_forms)

BOOST_AUTO_TEST_CASE(every_derivative_of_a_power_matches_the_closed_form) {
  in_both_forms([](Form form) {
    Graph graph = new_graph();
    const Value x = graph.placeholder<double>("x", Shape{});
    const Value n = graph.placeholder<int>("n", Shape{});
    Values orders = {power_by_loop(x, n, form)};
    while (orders.size() <= 4) orders.push_back(gradient(orders.back(), x));
    const Executor executor(graph, {.threads = 1});
    for (const int trips : {0, 1, 3, 6}) {
      const std::vector<Tensor> found =
          executor.run({{x, 2.0}, {n, trips}}, {orders.begin(), orders.end()});
      double factor = 1;
      for (int order = 0; order <= 4; factor *= trips - order++) {
        BOOST_TEST(found[order].item<double>() == factor * std::pow(2.0, trips - order));
      }
    }
  });
}

BOOST_AUTO_TEST_CASE(the_second_derivatives_of_a_scan_match_finite_differences) {
  in_both_forms([](Form form) {
    Graph graph = new_graph();
    const Value xs = graph.placeholder<double>("xs");
    const Value w = graph.placeholder<double>("w");
    const auto step = [&](Value h, Value x) { return std::pair(tanh(h * w + x), h * x); };
    const Value ys = scan(w, xs, step, {.form = form}).second;
    BOOST_TEST(has_true_derivatives(ys, {xs, w}, {{xs, doubles("[0.3, -0.5, 0.9]")}, {w, 0.7}}));
  });
}

BOOST_AUTO_TEST_CASE(an_overwritten_variable_gets_zeros_of_the_shape_that_it_had) {
  in_both_forms([](Form form) {
    Graph graph = new_graph();
    const Value x = graph.placeholder<double>("x");
    const Value w = graph.placeholder<double>("w");
    const Value n = graph.placeholder<int>("n");
    const Value y = repeat(
        n, x, [&](Value /*i*/, Value /*old*/) { return w * w; }, form);
    const Gradients slopes = gradients({y}, {x, w});
    const auto after = [&](int trips) {
      return fetch(slopes, {{x, doubles("[1, 2]")}, {w, doubles("[1, 2, 3]")}, {n, trips}});
    };
    BOOST_TEST(same(after(0)[0], doubles("[1, 1]")));
    BOOST_TEST(same(after(0)[1], doubles("[0, 0, 0]")));
    BOOST_TEST(same(after(3)[0], doubles("[0, 0]")));
    BOOST_TEST(same(after(3)[1], doubles("[2, 4, 6]")));
  });
}

BOOST_AUTO_TEST_CASE(a_branch_that_is_not_taken_leaks_no_nan) {
  in_every_form_and_way([](Form form, const ExecutorOptions& way) {
    Graph graph = new_graph();
    const Value xs = graph.constant(doubles("[4, -1, 0]"));
    const auto root = [&](Value x) {
      return cond(
          x > 0.0, [&] { return sqrt(x); }, [&] { return x; }, {.form = form});
    };
    const Value slope = gradient(map(xs, root, {.form = form}), xs);
    const std::vector<Tensor> found = fetch({slope, gradient(slope, xs)}, {}, way);
    BOOST_TEST(same(found[0], doubles("[0.25, 1, 1]")));
    BOOST_TEST(same(found[1], doubles("[-0.03125, 0, 0]")));
  });
}

BOOST_AUTO_TEST_CASE(a_variable_that_the_loop_writes_counts_as_it_was_read) {
  in_both_forms([](Form form) {
    Graph graph = new_graph();
    const Variable w(graph, "w", 2.0);
    const auto step = [&](Value /*i*/, Value y) {
      const Value product = y * w.read({y});
      return after({w.assign_add(1.0, {product})}, product);
    };
    const Value x = graph.constant(1.0);
    const Gradients slopes = gradients({repeat(3, x, step, form)}, {x, w.handle()});
    const Executor executor(graph);
    executor.run({}, {}, {w.initializer()});
    const std::vector<Tensor> found = executor.run({}, {slopes[0], slopes[1]});
    BOOST_TEST(same(found[0], 2.0 * 3 * 4));
    BOOST_TEST(same(found[1], 3.0 * 4 + 2 * 4 + 2 * 3));
  });
}

BOOST_AUTO_TEST_CASE(a_loop_may_swap_two_variables_handles) {
  in_both_forms([](Form form) {
    Graph graph = new_graph();
    const Variable a(graph, "a", 2.0);
    const Variable b(graph, "b", 5.0);
    const auto step = [](Value /*i*/, const std::array<Value, 3>& s) {
      return std::array{s[0] * apply_op("ReadVariableOp", {s[1]}, {{"dtype", DType::float64}}),
                        s[2], s[1]};
    };
    const Value y =
        repeat(3, std::array{graph.constant(1.0), a.handle(), b.handle()}, step, form)[0];
    const Gradients slopes = gradients({y}, {a.handle(), b.handle()});
    const Executor executor(graph);
    executor.run({}, {}, {a.initializer(), b.initializer()});
    const std::vector<Tensor> found = executor.run({}, {slopes[0], slopes[1]});
    BOOST_TEST(same(found[0], 20.0));  // y = a b a
    BOOST_TEST(same(found[1], 4.0));
  });
}

BOOST_AUTO_TEST_CASE(constants_invariants_and_handles_are_not_saved) {
  in_both_forms([](Form form) {
    Graph graph = new_graph();
    const Value x = graph.placeholder<double>("x");
    const Value w = graph.placeholder<double>("w", Shape{});
    const Variable shift(graph, "shift", 1.0);
    const auto step = [&](Value /*i*/, Value y) { return y * (sin(w) * 3.0) + stop_gradient(w); };
    const Value y = repeat(5, reshape(x, {2}), step, form);
    gradient(y, x);
    const auto add_shift = [&](Value /*i*/, Value z) {
      return reshape(z, {2}) + reshape(shift.read(), {2});
    };
    gradient(repeat(5, y, add_shift, form), shift.handle());
    // All that is left is the shape of what was read, which an assignment may change.
    BOOST_TEST(count_of("TensorListPushBack", graph) <= 1U);
    BOOST_TEST(saved_types(graph) == std::vector{DType::int32}, boost::test_tools::per_element());
  });
}

BOOST_AUTO_TEST_CASE(memory_is_spent_on_shapes_where_they_will_do_and_only_for_the_gradient) {
  in_both_forms([](Form form) {
    Graph graph = new_graph();
    const Value x = graph.placeholder<double>("x");
    const Value shifted = repeat(
        100, x, [](Value /*i*/, Value y) { return y + 1.0; }, form);
    const Value bent = repeat(
        100, x, [](Value /*i*/, Value y) { return sin(y); }, form);
    const Value needs_shapes = gradient(shifted, x);
    const Value needs_tensors = gradient(bent, x);
    const Tensor large = Tensor::zeros(DType::float64, {4096});
    const Executor executor(graph, {.threads = 1, .max_memory = 10 * 8 * 4096});
    BOOST_TEST(executor.run({{x, large}}, {needs_shapes, bent})[0].values<double>()[0] == 1.0);
    BOOST_TEST(fails_with("memory", [&] { executor.run({{x, large}}, {needs_tensors}); }));
  });
}

BOOST_AUTO_TEST_CASE(random_programs_agree_with_finite_differences) {
  for (int seed = 0; seed < 9; ++seed) {
    const Forms forms = std::array{Forms::v1, Forms::functional, Forms::mixed}[seed % 3];
    const RandomProgram program = random_program(seed, {forms, seed % 2 == 0, 2});
    BOOST_TEST_INFO("seed " << seed);
    BOOST_TEST(has_true_derivatives(program.loss, program.inputs, program.feeds));
  }
}

BOOST_AUTO_TEST_CASE(random_programs_have_the_same_derivatives_in_every_form) {
  const std::array<ExecutorOptions, 3> ways = {
      {{1}, {2, Schedule::dataflow}, {1, Schedule::automatic, Calls::strict}}};
  for (int seed = 100; seed < 116; ++seed) {
    const GradientOptions options{.unconnected = Unconnected::zeros, .use_optionals = seed % 4 < 2};
    const int depth = seed % 4 == 0 ? 3 : 2;
    const auto expected =
        derivatives_of(random_program(seed, {Forms::unrolled, true, depth}), options, ways[0]);
    for (const Forms forms : {Forms::v1, Forms::functional, Forms::mixed}) {
      const auto found = derivatives_of(random_program(seed, {forms, seed % 5 < 3, depth}), options,
                                        ways[seed % 3]);
      for (std::size_t i = 0; i < found.size(); ++i) {
        BOOST_TEST_INFO("seed " << seed << ", " << forms << ", result " << i);
        BOOST_TEST(close(found[i], expected[i], 1e-9));
      }
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing

/// A gradient's size follows the graph's, and its work follows the run's.

#include "gradients/support.h"

namespace sluice::testing {
namespace {

/// The nodes and the edges of a graph and its functions, roughly.
double size_of_gradient(const std::function<Value(Value)>& program) {
  Graph graph = new_graph();
  const Value x = graph.placeholder<double>("x", Shape{});
  gradient(program(x), x);
  const std::string listing = list_nodes(graph);
  return static_cast<double>(std::ranges::count(listing, '\n') + std::ranges::count(listing, ','));
}

/// Holds if four times the count gives a gradient of less than six times the size. A quadratic one
/// would give up to sixteen.
Verdict grows_linearly(const std::function<Value(Value, int)>& program) {
  const double small = size_of_gradient([&](Value x) { return program(x, 16); });
  const double large = size_of_gradient([&](Value x) { return program(x, 64); });
  Verdict verdict(large < 6 * small);
  verdict.message() << "it grows from " << small << " to " << large;
  return verdict;
}

Value wide_case(Value x, int count) {
  const std::vector<std::function<Value()>> branches(count, [&] { return sin(sin(x)); });
  return switch_case(cast(x, DType::int32), branches, {.form = Form::functional});
}

Value nested_calls(Value x, int depth) {
  return depth == 0 ? x : call(x.graph(), [&] { return nested_calls(sin(sin(x)), depth - 1); });
}

Value else_ifs(Value x, int count) {
  if (count == 0) return x;
  return cond(
      x > static_cast<double>(count), [&] { return sin(sin(x)); },
      [&] { return else_ifs(x, count - 1); }, {.form = Form::functional});
}

Value row_of(Value x, Value i) {
  return apply_op("StridedSlice",
                  {x, stack({i}), stack({i + 1}), x.graph().constant(Tensor::of({1}))},
                  {{"shrink_axis_mask", 1}});
}

}  // namespace

BOOST_AUTO_TEST_SUITE(growth)

BOOST_AUTO_TEST_CASE(a_wide_case_has_a_gradient_of_linear_size) {
  BOOST_TEST(grows_linearly(wide_case));
}

BOOST_AUTO_TEST_CASE(nested_calls_have_a_gradient_of_linear_size) {
  BOOST_TEST(grows_linearly(nested_calls));
}

BOOST_AUTO_TEST_CASE(a_chain_of_else_ifs_has_a_gradient_of_linear_size) {
  BOOST_TEST(grows_linearly(else_ifs));
}

BOOST_AUTO_TEST_CASE(deep_and_wide_branches_still_have_true_derivatives) {
  for (const auto program : {wide_case, nested_calls, else_ifs}) {
    Graph graph = new_graph();
    const Value x = graph.placeholder<double>("x", Shape{});
    BOOST_TEST(has_true_derivatives(program(x, 10), {x}, {{x, 1.3}}));
  }
}

BOOST_AUTO_TEST_CASE(a_gradient_reaches_the_far_end_of_a_loop_that_shifts_its_variables) {
  in_both_forms([](Form form) {
    Graph graph = new_graph();
    const Value x = graph.placeholder<double>("x", Shape{});
    Values start(40, graph.constant(1.0));
    start.back() = x;
    const auto shift = [](Value /*i*/, Values now) {
      std::rotate(now.begin(), now.begin() + 1, now.end());
      return now;
    };
    BOOST_TEST(number(gradient(square(repeat(39, start, shift, form)[0]), x), {{x, 3.0}}) == 6.0);
  });
}

BOOST_AUTO_TEST_CASE(a_loop_that_indexes_a_constant_builds_no_whole_gradient_on_each_trip) {
  in_both_forms([](Form form) {
    Graph graph = new_graph();
    const Value x = graph.placeholder<double>("x", Shape{3});
    const auto step = [&](Value i, Value p) { return p * row_of(x, i % 3) + gather(x, 2 - i % 3); };
    const Value y = repeat(4, graph.constant(1.0), step, form);
    BOOST_TEST(has_true_derivatives(y, {x}, {{x, doubles("[0.5, -1.5, 2]")}}));
    gradient(y, x);
    BOOST_TEST(count_of("StridedSliceGrad", graph) == 0);
    BOOST_TEST(count_of("UnsortedSegmentSum", graph) == 0);
  });
}

BOOST_AUTO_TEST_CASE(slices_in_inner_bodies_and_whole_uses_add_up_to_one_gradient) {
  in_both_forms([](Form form) {
    Graph graph = new_graph();
    const Value x = graph.placeholder<double>("x", Shape{3});
    const auto inner = [&](Value j, Value p) {
      return cond(
          equal(j, 1), [&] { return p + sum(sin(x)); }, [&] { return p * row_of(x, j); },
          {.form = form});
    };
    const auto outer = [&](Value i, Value p) { return repeat(i + 1, p, inner, form); };
    const Value y = repeat(3, graph.constant(1.0), outer, form);
    BOOST_TEST(has_true_derivatives(y, {x}, {{x, doubles("[0.5, -1.5, 2]")}}));
    gradient(y, x);
    BOOST_TEST(count_of("StridedSliceGrad", graph) == 0);
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing

#include "gradients/saved_types.h"
#include "gradients/support.h"
#include "graph_text.h"

namespace sluice::testing {
namespace {

const BranchOptions as_if = {.form = Form::functional};

/// A loop with a loop and a branch in it, each of which has something to save.
Value nest_of_three(Value x, Value w) {
  const auto step = [&](Value i, Value y) {
    const auto inner = [&] {
      return repeat(
          i, y, [&](Value /*j*/, Value z) { return sin(z * w) * z; }, Form::functional);
    };
    return cond(
        y > 0.0, inner, [&] { return exp(y * w) * y; }, as_if);
  };
  return repeat(3, x, step, Form::functional);
}

std::vector<DType> dtypes_of(const Node& node) {
  std::vector<DType> dtypes;
  for (const Value output : node.outputs()) dtypes.push_back(output.dtype());
  return dtypes;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(functional_form)

BOOST_AUTO_TEST_CASE(the_backward_while_carries_counts_gradients_and_captures) {
  Graph graph = new_graph();
  const Value x = graph.placeholder<double>("x", Shape{});
  const Value y = while_loop(
      x, [](Value p) { return p < 100.0; }, [&](Value p) { return p * x; },
      {.form = Form::functional});
  BOOST_TEST(number(gradient(y, x), {{x, 3.0}}) == 405.0);
  constexpr DType count = DType::int32;
  constexpr DType real = DType::float64;
  BOOST_TEST((dtypes_of(y.node()) == std::vector{real, real, DType::variant, count}));
  BOOST_TEST((dtypes_of(graph.node("grad/while_grad/StatelessWhile")) ==
              std::vector{count, count, count, real, real, real, DType::variant}));
  BOOST_TEST(count_of("Switch", graph) == 0U);
}

BOOST_AUTO_TEST_CASE(invariance_is_by_position) {
  Graph graph = new_graph();
  const Value a = graph.constant(2.0);
  const Value b = graph.constant(5.0);
  const auto step = [](Value /*i*/, const std::array<Value, 3>& s) {
    return std::array{s[0] * s[1], s[2], s[1]};
  };
  const Value x = graph.constant(1.0);
  BOOST_TEST(number(gradient(repeat(3, std::array{x, a, b}, step, Form::functional)[0], x)) ==
             20.0);
}

BOOST_AUTO_TEST_CASE(a_second_gradient_adds_nothing_to_the_forward_ops) {
  for (const bool use_optionals : {true, false}) {
    Graph graph = new_graph();
    const Value x = graph.placeholder<double>("x");
    const Value w = graph.placeholder<double>("w");
    const Value y = nest_of_three(x, w);
    const auto saves = [&] {
      return std::array{count_of("TensorListPushBack", graph), count_of("OptionalFromValue", graph),
                        static_cast<std::size_t>(y.node().output_count())};
    };
    const Gradients first = gradients({y}, {x, w}, {.use_optionals = use_optionals});
    const auto after_first = saves();
    const Gradients second = gradients({y * 2.0}, {x, w}, {.use_optionals = use_optionals});
    BOOST_TEST(saves() == after_first, boost::test_tools::per_element());
    const std::vector<Feed> feeds = {{x, 0.9}, {w, 0.8}};
    BOOST_TEST(number(second[1], feeds) == 2 * number(first[1], feeds));
  }
}

BOOST_AUTO_TEST_CASE(only_intermediates_leave_a_branch_and_the_other_branch_pads_them) {
  for (const bool use_optionals : {true, false}) {
    Graph graph = new_graph();
    const Value x = graph.placeholder<double>("x", Shape{});
    // Exp's rule needs a result, Square's an argument, and Sin's the one intermediate.
    const Value y = cond(
        x > 0.0, [&] { return exp(x); }, [&] { return sin(square(x)); }, as_if);
    BOOST_TEST(
        number(gradient(y, x, {.use_optionals = use_optionals}), {{x, -1.0}}) == -2 * std::cos(1.0),
        boost::test_tools::tolerance(1e-12));
    BOOST_TEST(y.node().output_count() == 2);
    BOOST_TEST(count_of("OptionalNone", graph) == (use_optionals ? 1U : 0U));
    BOOST_TEST(count_of("FakeParam", graph) == (use_optionals ? 0U : 1U));
  }
}

BOOST_AUTO_TEST_CASE(a_shared_function_is_not_changed_under_its_other_caller) {
  Graph graph = new_graph();
  const Value x = graph.constant(0.5);
  const Value y = call(graph, [&] { return sin(square(x)); });
  const Node& twin = graph.add({y.node().op(), {graph.constant(1.0)}, y.node().attrs()});
  gradient(y, x);
  BOOST_TEST(y.node().output_count() == 2);
  BOOST_TEST(twin.output_count() == 1);
  BOOST_TEST(close(fetch({twin.output()}, {}, {.calls = Calls::strict})[0], std::sin(1.0)));
}

BOOST_AUTO_TEST_CASE(a_handle_that_the_gradient_reads_is_traced_and_must_be_invariant) {
  GradientRules rules = standard_gradient_rules();
  rules.add("ReadVariableOp", [](const Node& node, Value dy) {
    return Gradients{dy * apply_op("ReadVariableOp", {node.input(0)}, node.attrs())};
  });
  Graph graph = new_graph();
  const Variable a(graph, "a", 2.0);
  const Variable b(graph, "b", 5.0);
  const auto total = [&](bool swaps) {
    const auto step = [&](Value i, const std::array<Value, 3>& s) {
      const auto same_handle = [&] { return s[1]; };
      const Value traced = cond(
          i > 0, same_handle, [&] { return call(graph, same_handle); }, as_if);
      const Value sum = s[0] + apply_op("ReadVariableOp", {traced}, {{"dtype", DType::float64}});
      return swaps ? std::array{sum, s[2], s[1]} : std::array{sum, traced, s[2]};
    };
    return repeat(3, std::array{graph.constant(0.0), a.handle(), b.handle()}, step,
                  Form::functional)[0];
  };
  const Value slope = gradient(total(false), a.handle(), {.rules = &rules});
  const Executor executor(graph);
  executor.run({}, {}, {a.initializer()});
  BOOST_TEST(same(executor.run({}, {slope})[0], 6.0));
  const std::vector<DType> saved = saved_types(graph);
  BOOST_TEST(std::count(saved.begin(), saved.end(), DType::resource) == 0);
  BOOST_TEST(fails_with("variable's handle",
                        [&] { gradient(total(true), a.handle(), {.rules = &rules}); }));
}

BOOST_AUTO_TEST_CASE(a_recursive_function_is_refused) {
  using text::inner;
  using text::node;
  const std::string endless =
      text::function("again", inner(node("call", "again", {"x"})), "call:y:0");
  const Graph graph = decode_graph(
      text::input("x") + node("y", "again", {"x"}) + text::library(endless) + text::versions(),
      standard_ops());
  BOOST_TEST(fails_with("calls itself", [&] { gradient(graph.value("y"), graph.value("x")); }));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing

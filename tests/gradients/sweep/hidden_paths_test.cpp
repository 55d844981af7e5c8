/// Paths that a gradient must follow, though they are not plain edges of real numbers.

#include <sluice/convert.h>
#include <sluice/custom_gradient.h>
#include <sluice/v1.h>

#include "gradients/support.h"

namespace sluice::testing {
namespace {

constexpr auto float16 = static_cast<DType>(19);

/// A TensorArray of float64 scalars, each use of which takes the first flow. So only control edges
/// put its uses in order.
class FlowlessArray {
 public:
  FlowlessArray(Graph& graph, int size)
      : array_(&graph.add({"TensorArrayV3",
                           {graph.constant(size)},
                           {{"dtype", DType::float64}, {"clear_after_read", false}}})) {}

  Value write(const Operand& index, Value value) const {
    return apply_op("TensorArrayWriteV3", {array_->output(0), at(index), value, array_->output(1)});
  }
  Value read(const Operand& index, Dependencies after) const {
    const Values inputs = {array_->output(0), at(index), array_->output(1)};
    return array_->graph()
        .add({"TensorArrayReadV3", inputs, {{"dtype", DType::float64}}, {}, std::move(after)})
        .output();
  }

 private:
  Value at(const Operand& index) const { return index.in(array_->graph(), DType::int32); }

  const Node* array_;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(hidden_paths)

BOOST_AUTO_TEST_CASE(a_gradient_passes_through_a_complex_type) {
  Graph graph = new_graph();
  const Value x = graph.placeholder<float>("x", Shape{});
  const Value y = square(cast(cast(x, DType::complex64), DType::float32));
  BOOST_TEST(same(fetch({gradient(y, x)}, {{x, 3.0F}})[0], 6.0F));
}

BOOST_AUTO_TEST_CASE(a_gradient_is_built_through_half_precision) {
  Graph graph = new_graph();
  const Value x = graph.placeholder<float>("x", Shape{});
  const Value slope = gradients({cast(cast(x, float16), DType::float32)}, {x})[0];
  BOOST_TEST_REQUIRE(static_cast<bool>(slope));
  BOOST_TEST(slope.dtype() == DType::float32);
}

BOOST_AUTO_TEST_CASE(a_gradient_passes_through_complex_numbers) {
  Graph graph = new_graph();
  const Value x = graph.placeholder<double>("x", Shape{});
  const Value z = apply_op("Complex", {x, 2 * x}, {{"Tout", DType::complex128}});
  BOOST_TEST(number(gradient(cast(z * z, DType::float64), x), {{x, 1.0}}) == -6.0);
}

BOOST_AUTO_TEST_CASE(a_constant_predicate_may_be_fed) {
  in_both_forms([](Form form) {
    Graph graph = new_graph();
    const Value x = graph.placeholder<double>("x", Shape{});
    const Value is_training = graph.constant(false);
    const auto step = [&](Value /*i*/, Value p) {
      return cond(
          is_training, [&] { return p * 3.0; }, [&] { return p * 2.0; }, {.form = form});
    };
    const Value once = gradient(step({}, x), x);
    const Value twice = gradient(repeat(2, x, step, form), x);
    BOOST_TEST(number(once, {{x, 1.0}}) == 2.0);
    BOOST_TEST(number(once, {{x, 1.0}, {is_training, true}}) == 3.0);
    BOOST_TEST(number(twice, {{x, 1.0}}) == 4.0);
    BOOST_TEST(number(twice, {{x, 1.0}, {is_training, true}}) == 9.0);
  });
}

BOOST_AUTO_TEST_CASE(a_gradient_passes_through_an_array_that_only_control_edges_order) {
  Graph graph = new_graph();
  const Value x = graph.placeholder<double>("x", Shape{});
  const FlowlessArray array(graph, 2);
  const Value first = array.write(0, square(x));
  const Value second = array.write(1, x);
  identity(array.read(0, {first}) * array.read(1, {second}), "y");
  BOOST_TEST(number(to_functional(graph, {"x", "y"}).value("y"), {{"x", 2.0}}) == 8.0);
  BOOST_TEST(number(gradient(graph.value("y"), x), {{x, 2.0}}) == 12.0);
}

BOOST_AUTO_TEST_CASE(a_gradient_passes_through_such_an_array_that_a_loop_fills) {
  Graph graph = new_graph();
  const Value x = graph.placeholder<double>("x", Shape{});
  const FlowlessArray array(graph, 3);
  const auto step = [&](Value i, Value p) { return after({array.write(i, p)}, p * x); };
  const Value y = array.read(2, {repeat(3, x, step, Form::v1)});
  BOOST_TEST(has_true_derivatives(y, {x}, {{x, 1.5}}));
  BOOST_TEST(number(gradient(y, x), {{x, 2.0}}) == 12.0);
}

BOOST_AUTO_TEST_CASE(a_gradient_passes_through_an_assign_in_a_branch_once_it_is_raised) {
  Graph graph = decode_graph(R"(
    x: float64[] = Placeholder()
    p: bool[] = Placeholder()
    v: &float64 = VariableV2() {dtype = float64, shape = shape[]}
    xs: float64, float64 = Switch(x, p)
    vs: &float64, &float64 = RefSwitch(v, p)
    squared: float64 = Square(xs:1)
    store: &float64 = Assign(vs:1, squared)
    product: float64 = Mul(store, xs:1)
    y: float64, int32 = Merge(xs, product))",
                             standard_ops());
  Graph raised = to_functional(graph, {"x", "p", "y"});
  for (const Graph* form : {&graph, &raised}) {
    const Value slope = gradient(form->value("y"), form->value("x"));
    BOOST_TEST(number(slope, {{"x", 2.0}, {"p", true}}) == 12.0);
    BOOST_TEST(number(slope, {{"x", 2.0}, {"p", false}}) == 1.0);
  }
}

BOOST_AUTO_TEST_CASE(a_failed_derivative_leaves_the_graph_as_it_was) {
  in_both_forms([](Form form) {
    Graph graph = new_graph();
    const Value x = graph.placeholder<double>("x", Shape{});
    const Value blocked = apply_op("Square", {x}, {{"_gradient_op_type", "Lost"}});
    const Value y = power_by_loop(blocked, 3, form);
    const std::string before = list_nodes(graph);
    BOOST_CHECK_THROW(gradient(y, x), Error);
    BOOST_CHECK_THROW(jacobian(y, x), Error);
    BOOST_CHECK_THROW(hessian(y, x), Error);
    BOOST_TEST(list_nodes(graph) == before);
    BOOST_TEST(number(gradient(y, blocked), {{x, 2.0}}) == 48.0);
  });
}

BOOST_AUTO_TEST_CASE(a_branch_can_still_be_built_after_a_derivative_in_it_has_failed) {
  in_both_forms([](Form form) {
    Graph graph = new_graph();
    const Value x = graph.placeholder<double>("x", Shape{});
    const auto tries_a_gradient = [&] {
      const Value y = apply_op("Square", {x}, {{"_gradient_op_type", "Lost"}});
      BOOST_CHECK_THROW(gradient(y, x), Error);
      BOOST_CHECK_THROW(hessian(y, x), Error);
      return y + 1.0;  // The constant needs the branch's pivot.
    };
    const Value z = cond(x > 0.0, tries_a_gradient, [&] { return x; }, {.form = form});
    BOOST_TEST(number(z, {{x, 2.0}}) == 5.0);
    BOOST_TEST(number(z, {{x, -2.0}}) == -2.0);
  });
}

BOOST_AUTO_TEST_CASE(what_a_failed_builder_leaves_behind_does_no_harm) {
  in_both_forms([](Form form) {
    Graph graph = new_graph();
    const Value x = graph.placeholder<double>("x", Shape{});
    Value made_inside;
    const auto fails = [&]() -> Value {
      made_inside = graph.placeholder<double>("scale", Shape{});
      throw Error(power_by_loop(x, 2, form).name());
    };
    const auto step = [&](Value /*i*/, Value /*state*/) { return fails(); };
    const auto pullback = [&](Value /*x*/, Value /*y*/, Value /*dy*/) { return fails(); };
    BOOST_CHECK_THROW(repeat(3, x, step, form), Error);
    BOOST_CHECK_THROW(cond(x > 0.0, fails, [&] { return x; }, {.form = form}), Error);
    BOOST_CHECK_THROW(call(graph, fails), Error);
    BOOST_CHECK_THROW(custom_gradient(
                          x, [](Value v) { return v * v; }, pullback),
                      Error);

    const Value slope = identity(gradient(power_by_loop(x, 3, form) * made_inside, x), "slope");
    const std::vector<Feed> feeds = {{x, 2.0}, {made_inside, 10.0}};
    BOOST_TEST(number(slope, feeds) == 120.0);
    BOOST_TEST(number(to_functional(graph).value("slope"), feeds) == 120.0);
    BOOST_TEST(number(to_v1(graph).value("slope"), feeds) == 120.0);
  });
}

BOOST_AUTO_TEST_CASE(an_error_inside_a_function_keeps_its_cause) {
  Graph graph = new_graph();
  const Value x = graph.placeholder<double>("x", Shape{});
  const Value y = call(graph, [&] {
    return apply_op("Square", {x}, {{"_gradient_op_type", "Lost"}});
  });
  const Error failure = error_from([&] { gradient(y, x); });
  BOOST_REQUIRE(failure.cause() != nullptr);
  BOOST_TEST(failure.problem() == failure.cause()->problem() + " (inside 'call')");
  BOOST_TEST(failure.op() == "Square");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing

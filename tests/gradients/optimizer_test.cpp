#include <sluice/sluice.h>

#include "gradients/support.h"

namespace sluice::testing {
namespace {

using Method = Optimizer::Method;

/// Where w goes from [3, 4] in that many steps on w·w / 2, whose gradient is w.
Tensor after_steps(int steps, const Optimizer& optimizer, bool is_ref = false) {
  Graph graph = new_graph();
  const Attrs attrs = {{"dtype", DType::float64}, {"shape", Shape{2}}, {"shared_name", "w"}};
  const Value w = graph.add({is_ref ? "VariableV2" : "VarHandleOp", {}, attrs, "w"}).output();
  const Value value =
      is_ref ? identity(w) : apply_op("ReadVariableOp", {w}, {{"dtype", DType::float64}});
  const OptimizerOps step = minimize(square(value) / 2, {w}, optimizer);
  const Executor executor(graph);
  executor.state().set("w", doubles("[3, 4]"));
  executor.run({}, {}, {step.initializer});
  for (int i = 0; i < steps; ++i) executor.run({}, {}, {step.update});
  return executor.state().get("w");
}

}  // namespace

BOOST_AUTO_TEST_SUITE(optimizers)

BOOST_AUTO_TEST_CASE(each_method_takes_the_steps_of_its_formula_on_either_kind_of_variable) {
  for (const bool is_ref : {false, true}) {
    BOOST_TEST(close(after_steps(2, {Method::sgd, 0.5}, is_ref), doubles("[0.75, 1]")));
    // The velocity is w and then 0.9 w + 0.9 w.
    BOOST_TEST(close(after_steps(2, {Method::momentum, 0.1}, is_ref), doubles("[2.16, 2.88]")));
    BOOST_TEST(close(after_steps(1, {Method::adam, 0.1}, is_ref), doubles("[2.9, 3.9]")));
    BOOST_TEST(
        close(after_steps(2, {Method::adam, 0.1}, is_ref), doubles("[2.8001027, 3.8000740]")));
  }
}

BOOST_AUTO_TEST_CASE(clipping_scales_only_a_gradient_that_is_too_long) {
  BOOST_TEST(close(after_steps(1, {.method = Method::sgd, .learning_rate = 1, .clip_norm = 1}),
                   doubles("[2.4, 3.2]")));
  BOOST_TEST(close(after_steps(1, {.method = Method::sgd, .learning_rate = 1, .clip_norm = 9}),
                   doubles("[0, 0]")));
}

BOOST_AUTO_TEST_CASE(what_cannot_be_trained_is_refused) {
  Graph graph = new_graph();
  const Variable used(graph, "used", 1.0);
  const Variable unused(graph, "unused", 1.0);
  const Value loss = square(used.read());
  BOOST_TEST(fails_with("none of the variables", [&] { minimize(loss, {unused.handle()}); }));
  BOOST_TEST(fails_with("not a variable", [&] { minimize(loss, {loss}); }));
  BOOST_TEST(
      fails_with("momentum is 1", [&] { minimize(loss, {used.handle()}, {.momentum = 1}); }));
  minimize(loss, {used.handle(), unused.handle()});
  BOOST_TEST(fails_with("another name", [&] { minimize(loss, {used.handle()}); }));
}

BOOST_AUTO_TEST_CASE(an_op_can_bring_its_own_rule) {
  OpRegistry ops = standard_ops();
  ops.add({.name = "Triple",
           .inputs = {"x: float64"},
           .outputs = {"y: float64"},
           .kernel = [](KernelCall& call) { return Tensor(3 * call.input(0).item<double>()); },
           .gradient = [](const Node& /*node*/,
                          Value dy) { return Gradients{apply_op("Triple", {dy})}; }});
  Graph graph(ops);
  const Value x = graph.constant(2.0);
  const Value y = square(apply_op("Triple", {x}));
  BOOST_TEST(number(gradient(y, x)) == 36);
  BOOST_TEST(number(hvp(y, x, graph.constant(1.0))) == 18);
  GradientRules rules = standard_gradient_rules();
  rules.add("Triple", GradientRule::none());
  BOOST_TEST(number(gradient(y, x, {.rules = &rules})) == 0);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing

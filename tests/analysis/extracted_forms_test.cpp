/// What extract() leaves of each form of control flow.

#include <sluice/control_flow.h>
#include <sluice/formats.h>
#include <sluice/registry.h>

#include "control_flow/conversions.h"

namespace sluice::testing {
namespace {

/// y = mode > 1 ? n * n : n + 3, until that reaches 50, negated if x > 2.
Graph loop_around_a_mode(Form loop_form, Form branch_form, Form other_form) {
  Graph graph(standard_ops());
  const Value mode = graph.placeholder<int>("mode", Shape{});
  const Value x = graph.placeholder<int>("x", Shape{});
  const auto step = [&](Value n) {
    return cond(
        mode > 1, [&] { return n * n; }, [&] { return n + 3; }, {.form = branch_form});
  };
  const Value grown = while_loop(x, [](Value n) { return n < 50; }, step, {.form = loop_form});
  identity(cond(
               x > 2, [&] { return -grown; }, [&] { return grown; }, {.form = other_form}),
           "y");
  return graph;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(extracted_forms)

BOOST_AUTO_TEST_CASE(a_v1_graph_with_a_call_stays_v1) {
  const Graph graph = decode_graph(R"(
x: float32[] = Placeholder()
fixed: bool[] = Placeholder()
open: bool[] = Placeholder()
inner: float32 = PartitionedCall(x, fixed) {f = @maybe_negate}
y: float32 = PartitionedCall(inner, open) {f = @maybe_negate}
function @maybe_negate(x: float32, p: bool) {
  sides = Switch(x, p)
  negated = Neg(sides:1)
  y = Merge(sides, negated)
  return (y)
}
)",
                                   standard_ops());
  const Graph part = extract(graph, {"y"}, {.constants = {{"fixed", true}}});
  BOOST_TEST(count_ifs(part) == 0U);
  BOOST_TEST(count_ops(part, {"Merge"}) == 1U);
  Trial{{{"x", 2.0f}, {"open", false}}, {"y"}}.check(part, {-2.0f});
}

BOOST_AUTO_TEST_CASE(each_construct_of_a_mixed_graph_keeps_its_form) {
  for (const Form loop : {Form::v1, Form::functional}) {
    const Form other = loop == Form::v1 ? Form::functional : Form::v1;
    for (const Form branch : {Form::v1, Form::functional}) {
      const Graph graph = loop_around_a_mode(loop, branch, other);
      const Graph part = extract(graph, {"y"}, {.constants = {{"mode", 0}}});
      BOOST_TEST(count_ops(part, {"Mul"}) == 0U);
      BOOST_TEST(count_ops(part, {"LoopCond"}) == (loop == Form::v1 ? 1U : 0U));
      BOOST_TEST(count_ifs(part) == (other == Form::functional ? 1U : 0U));
      const Graph loaded = decode_graph(encode_graph(part), standard_ops());
      Trial{{{"x", 2}}, {"y"}}.check(loaded, {50});
      Trial{{{"x", 3}}, {"y"}}.check(loaded, {-51}, Calls::strict);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_placeholder_with_a_default_is_cut_by_the_shape_that_it_declares) {
  const Graph graph = decode_graph(R"(
usual = Const() {value = [1, 2]}
x = PlaceholderWithDefault(usual) {shape = shape[?]}
y = Neg(x)
)",
                                   standard_ops());
  const Tensor three = Tensor::of({1, 2, 3});
  const Tensor negated = Tensor::of({-1, -2, -3});
  const Graph part = extract(graph, {"y"}, {.inputs = {"x"}});
  BOOST_TEST(to_string(part.value("x").shape()) == "[?]");
  Trial{{{"x", three}}, {"y"}}.check(part, {negated});
  Trial{{}, {"y"}}.check(extract(graph, {"y"}, {.constants = {{"x", three}}}), {negated});
  BOOST_TEST(fails_with("shape", [&] { extract(graph, {"y"}, {.constants = {{"x", 1}}}); }));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing

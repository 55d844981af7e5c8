/// extract and compare, in what their verbs' tests do not reach.

#include <limits>

#include <sluice/compare.h>
#include <sluice/registry.h>

#include "control_flow/conversions.h"
#include "ways.h"

namespace sluice::testing {
namespace {

BOOST_AUTO_TEST_SUITE(extracting)

BOOST_AUTO_TEST_CASE(a_constant_decides_the_branches_inside_a_loop_but_not_the_others) {
  in_both_forms([](Form form) {
    Graph graph(standard_ops());
    const Value mode = graph.placeholder<int>("mode", Shape{});
    const auto step = [&](Value n) {
      const Value grown = cond(
          mode > 1, [&] { return n * n; }, [&] { return n + 3; }, {.form = form});
      return cond(
          grown > 9, [&] { return grown + 100; }, [&] { return grown; }, {.form = form});
    };
    const auto goes_on = [](Value n) { return n < 50; };
    identity(while_loop(graph.placeholder<int>("x", Shape{}), goes_on, step, {.form = form}), "y");

    const Graph part = extract(graph, {"y"}, {.constants = {{"mode", 0}}});
    Trial{{{"x", 2}}, {"y"}}.check(part, {111});
    BOOST_TEST(count_ops(part, {"Mul"}) == 0);
    BOOST_TEST((form == Form::v1 ? count_functional_nodes(part) : count_v1_nodes(part)) == 0);
  });
}

BOOST_AUTO_TEST_CASE(a_predicate_that_can_still_be_fed_is_not_folded) {
  Graph graph(standard_ops());
  const Value x = graph.placeholder<int>("x", Shape{});
  const Value fallback = graph.constant(false, "fallback");
  const Attrs attrs = {{"shape", PartialShape(Shape{})}};
  const Value flag = graph.add({"PlaceholderWithDefault", {fallback}, attrs, "flag"}).output();
  identity(cond(
               flag, [&] { return -x; }, [&] { return x; }),
           "y");
  const Graph part = extract(graph, {"y"}, {.constants = {{"fallback", true}}});
  Trial{{{"x", 2}}, {"y"}}.check(part, {-2});
  Trial{{{"x", 2}, {"flag", false}}, {"y"}}.check(part, {2});
}

BOOST_AUTO_TEST_CASE(an_input_at_a_later_port_is_named_after_it) {
  Graph graph(standard_ops());
  const Values halves = split(graph.constant(Tensor::of<int>({1, 2})), 2, 0);
  identity(sum(halves[0] * 10 + halves[1]), "y");
  const Graph part = extract(graph, {"y"}, {.inputs = {halves[1]}});
  Trial{{{halves[1].node().name() + "_1", Tensor::of<int>({7})}}, {"y"}}.check(part, {17});
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(comparing)

BOOST_AUTO_TEST_CASE(every_run_starts_from_the_same_variables_and_leaves_them_be) {
  Graph graph(standard_ops());
  const Variable count(graph, "count", 0);
  const Value y = count.read({count.assign_add(1)});
  State state;
  state.set("count", 5);
  BOOST_TEST(static_cast<bool>(compare({.graph = graph, .fetches = {y}, .state = &state})));
  BOOST_TEST(same(state.get("count"), 5));
}

BOOST_AUTO_TEST_CASE(only_floats_have_a_tolerance_and_nan_agrees_with_nan_alone) {
  const OpRegistry ops = standard_ops();
  const auto agree = [&](const Tensor& a, const Tensor& b) {
    Graph first(ops);
    Graph second(ops);
    return static_cast<bool>(compare({.graph = first, .fetches = {first.constant(a)}},
                                     {.graph = second, .fetches = {second.constant(b)}}));
  };
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  constexpr double infinity = std::numeric_limits<double>::infinity();
  BOOST_TEST(agree(1e6, 1e6 + 1));
  BOOST_TEST(!agree(1'000'000, 1'000'001));
  BOOST_TEST(agree(nan, -nan));
  BOOST_TEST(!agree(nan, 1.0));
  BOOST_TEST(!agree(infinity, 1.0));
  BOOST_TEST(!agree(1.0, 1.0F));
  BOOST_TEST(!agree(1.0, Tensor::of<double>({1.0})));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace sluice::testing

/// What an executor's plans share, how many it keeps, and what they take for granted.

#include <sluice/ops.h>
#include <sluice/summary.h>

#include "executor/probes.h"

namespace sluice::testing {
namespace {

Value seeded_number(Graph& graph) {
  return apply_op("RandomUniform", {graph.constant(Tensor::zeros(DType::int32, {0}))},
                  {{"dtype", DType::float64}, {"seed", 1}});
}

}  // namespace

BOOST_AUTO_TEST_SUITE(plans)

BOOST_AUTO_TEST_CASE(a_seeded_random_op_goes_on_from_one_plan_to_the_next) {
  Graph graph = new_graph();
  for (const Value draw :
       {seeded_number(graph), call(graph, [&] { return seeded_number(graph); })}) {
    const Value copy = identity(draw);
    in_every_way([&](const ExecutorOptions& way) {
      const Executor one_plan(graph, way);
      const Executor two_plans(graph, way);
      for (const Value fetched : {draw, copy, draw}) {
        BOOST_TEST(same(two_plans.run({}, {fetched})[0], one_plan.run({}, {draw})[0]));
      }
    });
  }
}

BOOST_AUTO_TEST_CASE(each_inlined_call_of_a_random_function_has_a_sequence_of_its_own) {
  Graph graph = new_graph();
  const Value first = call(graph, [&] { return seeded_number(graph); });
  const Node* caller = graph.nodes().back();
  const Value second = graph.add({caller->op(), {}, caller->attrs()}).output();
  const Executor executor(graph);
  const Tensor drawn = executor.run({}, {first})[0];
  BOOST_TEST(same(executor.run({}, {second})[0], drawn));
}

BOOST_AUTO_TEST_CASE(only_the_128_plans_that_were_used_last_are_kept) {
  int plans_made = 0;
  OpRegistry ops;
  ops.add({.name = "Counted", .outputs = {"y: int32"}, .kernel = [&](const Node& /*node*/) {
             ++plans_made;
             return [](KernelCall& /*call*/) { return Tensor(1); };
           }});
  Graph graph(ops);
  for (int i = 0; i < 200; ++i) graph.add({"Counted"});
  const Executor executor(graph);
  const auto needs_planning = [&](int id) {
    const int before = plans_made;
    executor.run({}, {*graph.nodes()[id]});
    return plans_made > before;
  };
  const PreparedRun prepared = executor.prepare({}, {*graph.nodes()[1]});
  for (int id = 0; id < 200; ++id) {
    needs_planning(id);
    needs_planning(0);
  }
  BOOST_TEST(!needs_planning(0));
  BOOST_TEST(!needs_planning(73));
  BOOST_TEST(needs_planning(72));
  BOOST_TEST(same(prepared({})[0], 1));
}

BOOST_AUTO_TEST_CASE(a_default_need_not_fit_the_declared_shape_but_a_feed_must) {
  Graph graph = new_graph();
  const Value x = apply_op("PlaceholderWithDefault", {graph.constant(Tensor::of({1, 2, 3}))},
                           {{"shape", Shape{}}});
  const Value twice = x + x;
  BOOST_TEST(declared_type(x).shape == PartialShape(Shape{}));
  in_every_way([&](const ExecutorOptions& way) {
    const Executor executor(graph, way);
    BOOST_TEST(same(executor.run({}, {twice})[0], Tensor::of({2, 4, 6})));
    BOOST_TEST(same(executor.run({{x, 4}}, {twice})[0], 8));
    BOOST_TEST(fails_with("with int32[]", [&] {
      executor.run({{x, Tensor::of({1, 2, 3})}}, {twice});
    }));
  });
}

BOOST_AUTO_TEST_CASE(a_value_of_another_graph_is_refused_though_its_name_is_known) {
  Graph graph = new_graph();
  Graph other = new_graph();
  const Value own = graph.constant(1);
  const Value foreign = other.constant(2);
  BOOST_TEST_REQUIRE(foreign.name() == own.name());
  const Executor executor(graph);
  BOOST_TEST(fails_with("another graph", [&] { executor.run({}, {foreign}); }));
  BOOST_TEST(fails_with("another graph", [&] { executor.run({{foreign, 3}}, {own}); }));
  BOOST_TEST(fails_with("another graph", [&] { executor.prepare({}, {}, {foreign.node()}); }));
  BOOST_TEST(same(executor.run({}, {foreign.name()})[0], 1));
  BOOST_TEST(same(Executor(Graph(graph)).run({}, {own})[0], 1));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing

/// Which variable a node or a name stands for, and what it starts with.

#include <sluice/summary.h>

#include "kernels/run_op.h"

namespace sluice::testing {
namespace {

constexpr const char* anonymous_name = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";

Value handle_named(Graph& graph, const std::string& name, Attrs attrs = {}) {
  attrs.set("dtype", DType::int32);
  attrs.set("shared_name", name);
  return graph.add({"VarHandleOp", {}, attrs}).output();
}

Value read_after(Value handle, const Dependencies& writes) {
  return handle.graph()
      .add({"ReadVariableOp", {handle}, {{"dtype", DType::int32}}, {}, writes})
      .output();
}

}  // namespace

BOOST_AUTO_TEST_SUITE(variable_identity)

BOOST_AUTO_TEST_CASE(anonymous_variables_are_distinct_but_those_with_an_empty_name_are_one) {
  for (const auto& [name, expected] : {std::pair(anonymous_name, 1), std::pair("", 2)}) {
    Graph graph = new_graph();
    const Value a = handle_named(graph, name);
    const Value b = handle_named(graph, name);
    const Node& first = graph.add({"AssignVariableOp", {a, graph.constant(1)}});
    const Node& second = graph.add({"AssignVariableOp", {b, graph.constant(2)}, {}, {}, {first}});
    BOOST_TEST(same(fetch({read_after(a, {second})})[0], expected));
  }
}

BOOST_AUTO_TEST_CASE(an_anonymous_variable_is_fresh_at_each_firing_and_in_no_state) {
  Graph graph = new_graph();
  const Value handle = handle_named(graph, anonymous_name, {{"_initial_value", Tensor(5)}});
  const Value sum =
      read_after(handle, {graph.add({"AssignAddVariableOp", {handle, graph.constant(1)}})});
  const Executor executor(graph);
  for (int run = 0; run < 2; ++run) BOOST_TEST(same(executor.run({}, {sum})[0], 6));
  BOOST_TEST(executor.state().names().empty());
  BOOST_TEST(summarize(graph).variables.empty());
}

BOOST_AUTO_TEST_CASE(an_initial_value_is_given_only_to_a_variable_that_has_none) {
  Graph graph = new_graph();
  const Value one = graph.constant(1);
  const Value handle = handle_named(graph, "handle", {{"_initial_value", Tensor(5)}});
  const Attrs attrs = {{"dtype", DType::int32}, {"shape", Shape{}}, {"_initial_value", Tensor(10)}};
  const Value ref = graph.add({"VariableV2", {}, attrs}).output();
  const Value total = read_after(handle, {graph.add({"AssignAddVariableOp", {handle, one}})}) +
                      apply_op("AssignAdd", {ref, one});
  const Executor executor(graph);
  BOOST_TEST(same(executor.run({}, {total})[0], 17));
  BOOST_TEST(same(executor.run({}, {total})[0], 19));
}

BOOST_AUTO_TEST_CASE(a_misspelt_name_in_a_state_is_warned_of_once) {
  Graph graph = new_graph();
  handle_named(graph, "level");
  const Value inner = call(graph, [&] { return read_after(handle_named(graph, "inner"), {}); });
  const Executor executor(graph);
  State state;
  const auto warnings_on = [&](State& used) {
    return warnings_from([&] { executor.run({}, {inner}, {}, {.state = &used}); });
  };
  state.set("level", 1);
  state.set("inner", 2);
  BOOST_TEST(warnings_on(state) == "");

  state.set("levle", 3);
  State copy = state;
  BOOST_TEST(warnings_on(copy) ==
             "sluice: warning: State::set was given 'levle', but the graph has no variable of that "
             "name; did you mean 'level'?\n");
  state.set("levle", 4);
  BOOST_TEST(warnings_on(copy) + warnings_on(state) == "");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing

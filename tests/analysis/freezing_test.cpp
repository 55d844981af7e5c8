#include <sluice/control_flow.h>
#include <sluice/executor.h>
#include <sluice/model.h>
#include <sluice/registry.h>
#include <sluice/summary.h>

#include "checks.h"
#include "models.h"

namespace sluice::testing {
namespace {

Value add_variable(Graph& graph, const char* op, const std::string& name,
                   DType dtype = DType::float32) {
  const Attrs attrs = {{"dtype", dtype}, {"shape", PartialShape()}, {"shared_name", name}};
  return graph.add({.op = op, .attrs = attrs, .name = name}).output();
}

Value use_variable(const char* op, std::vector<Value> inputs) {
  Graph& graph = inputs[0].graph();
  return graph.add({op, std::move(inputs), {{"dtype", DType::float32}}}).output();
}

State two_weights() {
  State state;
  state.set("a", Tensor::of({2.0f, 3.0f}));
  state.set("b", Tensor::of({5.0f, 7.0f}));
  return state;
}

/// What a value is in the frozen graph, once that has been saved and loaded and has no variables.
Tensor frozen_value(Value value, const State& state, const std::vector<Feed>& feeds = {}) {
  const Graph frozen =
      decode_graph(encode_graph(freeze(value.graph(), state, {value})), standard_ops());
  BOOST_TEST(summarize(frozen).variables.empty());
  return Executor(frozen).run(feeds, {value.name()})[0];
}

}  // namespace

BOOST_AUTO_TEST_SUITE(freezing)

BOOST_AUTO_TEST_CASE(a_saved_model_freezes_through_its_calls_loops_and_branches) {
  const Model model = load_model(saved("tf2"), standard_ops());
  for (const auto& [n, y] : {std::pair(1, 22.0f), std::pair(3, 8.5f)}) {
    const std::vector<Feed> feeds = {{model.input("x").name(), 1}, {model.input("n").name(), n}};
    BOOST_TEST(same(frozen_value(model.output("y"), model.variables(), feeds), y));
  }
  const Graph frozen = freeze(model.graph(), model.variables(), {model.output("y")});
  BOOST_TEST(summarize(frozen).unsupported_op_counts.empty());
  BOOST_TEST(frozen.find("total") == nullptr);
}

BOOST_AUTO_TEST_CASE(a_needed_write_is_an_error_that_names_the_node_and_the_variable) {
  const Model model = load_model(saved("tf2"), standard_ops());
  const Error failure =
      error_from([&] { freeze(model.graph(), model.variables(), {model.output("sum", "add")}); });
  BOOST_TEST(failure.node() == "AssignAddVariableOp");
  BOOST_TEST(failure.problem().find("writes the variable 'total'") != std::string::npos);

  const Model old = load_model(saved("sharded.meta"), standard_ops(), {saved("sharded")});
  BOOST_TEST(fails_with("writes the variable 'weight'", [&] {
    freeze(old.graph(), old.variables(), {old.graph().node("train")});
  }));
}

BOOST_AUTO_TEST_CASE(handles_that_a_loop_swaps_and_a_branch_picks_become_values) {
  for (const Form form : {Form::v1, Form::functional}) {
    Graph graph(standard_ops());
    const Value a = add_variable(graph, "VarHandleOp", "a");
    const Value b = add_variable(graph, "VarHandleOp", "b");
    const Value n = graph.placeholder<int>("n");
    const auto swapped = while_loop(
        std::tuple(graph.constant(0), a, b), [&](Value i, Value, Value) { return i < n; },
        [](Value i, Value x, Value y) { return std::tuple(i + 1, y, x); }, {.form = form});
    const Value picked = cond(
        n < 5, [&] { return std::get<1>(swapped); }, [&] { return a; }, {.form = form});
    const Value read = use_variable("ReadVariableOp", {picked});
    BOOST_TEST(same(frozen_value(read, two_weights(), {{"n", 3}}), Tensor::of({5.0f, 7.0f})));
    BOOST_TEST(same(frozen_value(read, two_weights(), {{"n", 7}}), Tensor::of({2.0f, 3.0f})));

    State one_weight;
    one_weight.set("a", 1.0f);
    BOOST_TEST(fails_with("chooses between", [&] { freeze(graph, one_weight, {read}); }));
  }
}

BOOST_AUTO_TEST_CASE(every_way_of_reading_has_a_twin_for_values) {
  Graph graph(standard_ops());
  const Value handle = add_variable(graph, "VarHandleOp", "a");
  const Value ref = add_variable(graph, "VariableV2", "b");
  const Value routed = graph.add({"RefSwitch", {ref, graph.constant(true)}}).output(1);
  const std::vector<std::pair<Value, Tensor>> cases = {
      {use_variable("ResourceGather", {handle, graph.constant(1)}), 3.0f},
      {use_variable("VariableShape", {handle}), Tensor::of({2})},
      {use_variable("VarIsInitializedOp", {handle}), true},
      {use_variable("IsVariableInitialized", {routed}), true},
      {-routed, Tensor::of({-5.0f, -7.0f})}};
  for (const auto& [value, expected] : cases) {
    BOOST_TEST(same(frozen_value(value, two_weights()), expected));
  }
}

BOOST_AUTO_TEST_CASE(a_variable_without_a_value_stays_one) {
  Graph graph(standard_ops());
  const Value other = add_variable(graph, "VariableV2", "other");
  const Value copied =
      graph.add({"Assign", {other, add_variable(graph, "VariableV2", "a")}}).output();
  const Executor executor(freeze(graph, two_weights(), {copied}));
  executor.run({}, {}, {copied.name()});
  BOOST_TEST(executor.state().names() == std::vector<std::string>{"other"});
  BOOST_TEST(same(executor.state().get("other"), Tensor::of({2.0f, 3.0f})));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing

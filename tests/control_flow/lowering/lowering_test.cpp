/// A functional op means the same lowered as it does run as a call.

#include "graph_text.h"
#include "kernels/run_op.h"
#include "ways.h"

namespace sluice::testing {
namespace {

/// Another op on the same functions as `model`, with inputs that the builder would not give it.
Value with_inputs(Value model, const Values& inputs) {
  Attrs attrs = model.node().attrs();
  attrs.set("Tcond", inputs[0].dtype());
  return model.graph().add({model.node().op(), inputs, attrs}).output();
}

std::string function_attr(const std::string& key, const std::string& name) {
  return text::attr(key, "func { name: '" + name + "' }");
}

/// An If from one float to another.
std::string if_node(const std::string& name, const std::vector<std::string>& inputs,
                    const std::string& if_true, const std::string& if_false) {
  const std::string one_float = "list { type: DT_FLOAT }";
  return text::node(name, "If", inputs,
                    text::type_attr("Tcond", "FLOAT") + text::attr("Tin", one_float) +
                        text::attr("Tout", one_float) + function_attr("then_branch", if_true) +
                        function_attr("else_branch", if_false));
}

Graph with_functions(const std::string& nodes, const std::string& functions) {
  return decode_graph(text::input("x") + nodes + text::library(functions) + text::versions(),
                      new_graph().ops());
}

/// y = x + (x - 1) + ... + 1, by recursion. It never ends for a negative x.
Graph recursive_sum() {
  using text::function, text::inner, text::node;
  const std::string step = inner(text::constant("one", "FLOAT", "float_val: 1")) +
                           inner(node("less", "Sub", {"x", "one:output:0"})) +
                           inner(node("rest", "sum", {"less:z:0"})) +
                           inner(node("all", "AddV2", {"x", "rest:y:0"}));
  return with_functions(
      node("y", "sum", {"x"}),
      function("sum", inner(if_node("if", {"x", "x"}, "step", "end")), "if:output:0") +
          function("step", step, "all:z:0") + function("end", "", "x"));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(lowering)

BOOST_AUTO_TEST_CASE(a_scalar_is_true_unless_it_is_zero_and_any_other_tensor_unless_it_is_empty) {
  const std::vector<std::pair<Tensor, int>> truths = {
      {0, 0}, {-2, 1}, {0.0, 0}, {std::nan(""), 1}, {Tensor::of({false}), 1}, {ints("[]"), 0}};
  Graph graph = new_graph();
  const Value model = cond(
      graph.constant(true), [&] { return graph.constant(1); }, [&] { return graph.constant(0); },
      {.form = Form::functional});
  in_every_way([&](const ExecutorOptions& way) {
    for (const auto& [predicate, truth] : truths) {
      BOOST_TEST(same(fetch({with_inputs(model, {graph.constant(predicate)})}, {}, way)[0], truth));
    }
  });
}

BOOST_AUTO_TEST_CASE(a_dead_argument_kills_an_if_whose_branch_ignores_it) {
  Graph graph = new_graph();
  const Value dead = v1::switch_on(graph.constant(1), graph.constant(false)).if_true;
  const Value result = cond(
      graph.constant(true), [&] { return graph.constant(7); }, [&] { return dead; },
      {.form = Form::functional});
  in_every_way([&](const ExecutorOptions& way) {
    BOOST_TEST(fails_with("it is dead", [&] { fetch({result}, {}, way); }));
  });
}

BOOST_AUTO_TEST_CASE(a_body_that_swaps_two_resources_does_not_leave_them_alone) {
  in_every_form_and_way([](Form form, const ExecutorOptions& way) {
    Graph graph = new_graph();
    const Variable a(graph, "a", 1);
    const Variable b(graph, "b", 2);
    const Value first = std::get<1>(while_loop(
        std::tuple{graph.constant(0), a.handle(), b.handle()},
        [](Value i, Value /*x*/, Value /*y*/) { return i < 3; },
        [](Value i, Value x, Value y) {
          return std::tuple{i + 1, y, x};
        },
        {.form = form}));
    const Node& read = graph.add({.op = "ReadVariableOp",
                                  .inputs = {first},
                                  .attrs = {{"dtype", DType::int32}},
                                  .after = {a.initializer(), b.initializer()}});
    BOOST_TEST(same(fetch({read.output()}, {}, way)[0], 2));
  });
}

BOOST_AUTO_TEST_CASE(a_variable_that_is_returned_unchanged_becomes_a_loop_constant) {
  struct Enters : Observer {
    void node_fired(const Firing& firing) override {
      if (firing.node.op() == "Enter") ++(firing.node.attr<bool>("is_constant") ? fixed : varying);
    }
    int fixed = 0, varying = 0;
  } enters;
  Graph graph = new_graph();
  const auto [count, step] = while_loop(
      std::tuple{graph.constant(0), graph.constant(2)}, [](Value i, Value /*by*/) { return i < 5; },
      [](Value i, Value by) {
        return std::tuple{i + by, identity(by)};
      },
      {.form = Form::functional});
  BOOST_TEST(same(Executor(graph).run({}, {count, step}, {}, {.observer = &enters})[0], 6));
  BOOST_TEST((enters.fixed == 1 && enters.varying == 1));
}

BOOST_AUTO_TEST_CASE(a_branch_has_its_declared_effects_and_no_others_though_only_its_data_is_used) {
  using text::inner, text::node;
  const std::string type = text::type_attr("dtype", "FLOAT");
  const auto write = [&](const std::string& name) {
    const std::string attrs =
        type + text::attr("shape", "shape {}") + text::attr("shared_name", "s: '" + name + "'");
    return inner(node(name, "VarHandleOp", {}, attrs)) +
           inner(node("set_" + name, "AssignVariableOp", {name + ":resource:0", "x"}, type));
  };
  const std::string body =
      write("declared") + write("stray") + "control_ret { key: 'effect' value: 'set_declared' }";
  const Graph graph =
      with_functions(if_node("y", {"x", "x"}, "writes", "idles"),
                     text::function("writes", body, "x", "control_output: 'effect'") +
                         text::function("idles", "", "x"));
  in_every_way([&](const ExecutorOptions& way) {
    const Executor executor(graph, way);
    executor.run({{"x", 0}}, {"y"});
    BOOST_TEST(executor.state().names().empty());
    executor.run({{"x", 4}}, {"y"});
    BOOST_TEST(executor.state().names() == std::vector<std::string>{"declared"});
  });
}

BOOST_AUTO_TEST_CASE(only_strict_calls_compute_a_result_that_is_not_needed) {
  Graph graph = new_graph();
  const Value zero = graph.constant(0);
  const Value wanted = call(graph, [&] { return std::pair(zero + 1, 1 / zero); }).first;
  BOOST_TEST(same(fetch({wanted})[0], 1));
  BOOST_TEST(fails_with("FloorDiv", [&] { fetch({wanted}, {}, {.calls = Calls::strict}); }));
}

BOOST_AUTO_TEST_CASE(a_call_may_stand_anywhere_in_a_v1_loop_inside_a_function) {
  Graph graph = new_graph();
  const auto count = [&] {
    const auto goes_on = [&](Value i) {
      return call(graph, [&] { return i < graph.constant(5); });
    };
    const auto step = [&](Value i) { return i + call(graph, [&] { return graph.constant(2); }); };
    return while_loop(graph.constant(0), goes_on, step);
  };
  const Values counts = {count(),
                         cond(graph.constant(true), count, count, {.form = Form::functional})};
  in_every_way([&](const ExecutorOptions& way) {
    for (const Tensor& found : fetch(counts, {}, way)) BOOST_TEST(same(found, 6));
  });
}

BOOST_AUTO_TEST_CASE(a_recursive_function_runs_as_calls_up_to_the_limit_of_nesting) {
  const Graph graph = recursive_sum();
  in_every_way([&](const ExecutorOptions& way) {
    const PreparedRun sum = Executor(graph, way).prepare({"x"}, {"y"});
    BOOST_TEST(fails_with("nested more than 1000 deep", [&] { sum({-1}); }));
    BOOST_TEST(same(sum({100})[0], 5050.0F));
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing

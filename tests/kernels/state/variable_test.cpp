#include <array>
#include <thread>

#include "kernels/run_op.h"

namespace sluice::testing {
namespace {

/// Runs ops on float variables, as refs or as handles, against one State.
struct VariableBench {
  Value variable(Graph& graph, const std::string& name) const {
    const Attrs attrs = {
        {"dtype", DType::float32}, {"shape", PartialShape{2}}, {"shared_name", name}};
    return graph.add({uses_refs ? "VariableV2" : "VarHandleOp", {}, attrs}).output();
  }

  void run(const std::string& ref_op, const std::string& resource_op,
           const std::vector<std::string>& names, const std::vector<Tensor>& operands,
           const Attrs& attrs = {}) {
    Graph graph = new_graph();
    for (const std::string& name : state.names()) variable(graph, name);  // Or a run would warn.
    std::vector<Value> inputs;
    std::vector<Feed> feeds;
    inputs.reserve(names.size() + operands.size());
    for (const std::string& name : names) inputs.push_back(variable(graph, name));
    for (const Tensor& operand : operands) {
      inputs.push_back(graph.placeholder("operand", operand.dtype()));
      feeds.push_back({inputs.back(), operand});
    }
    const Node& node = graph.add({uses_refs ? ref_op : resource_op, inputs, attrs});
    Executor(graph, {.threads = 1, .max_memory = max_memory})
        .run(feeds, {}, {node}, {.state = &state});
  }
  void assign(const std::string& op, const Tensor& value, const Attrs& attrs = {}) {
    run(op, op + "VariableOp", {"v"}, {value}, attrs);
  }
  void apply(const std::string& op, const std::vector<std::string>& names,
             const std::vector<Tensor>& operands, const Attrs& attrs = {}) {
    run(op, "Resource" + op, names, operands, attrs);
  }

  bool uses_refs;
  State state = {};
  std::size_t max_memory = 0;
};

std::array<VariableBench, 2> both_kinds_of_variable() { return {{{true}, {false}}}; }

}  // namespace

BOOST_AUTO_TEST_SUITE(variables)

BOOST_AUTO_TEST_CASE(an_update_is_made_in_place_unless_a_snapshot_is_held) {
  for (VariableBench& bench : both_kinds_of_variable()) {
    const Tensor step = floats("[1, 1, 1, 1, 1]");
    bench.state.set("v", floats("[1, 2, 3, 4, 5]"));
    const void* buffer = bench.state.get("v").data();
    bench.assign("AssignAdd", step);
    const Tensor snapshot = bench.state.get("v");
    BOOST_TEST(snapshot.data() == buffer);
    bench.assign("AssignSub", step);
    BOOST_TEST(same(snapshot, floats("[2, 3, 4, 5, 6]")));
    BOOST_TEST(same(bench.state.get("v"), floats("[1, 2, 3, 4, 5]")));
  }
}

BOOST_AUTO_TEST_CASE(a_variable_keeps_no_borrowed_memory) {
  for (VariableBench& bench : both_kinds_of_variable()) {
    std::vector<float> lent = {1, 2, 3, 4, 5};
    bench.assign("Assign", Tensor::borrow<float>({5}, lent), {{"validate_shape", false}});
    lent[0] = 9;
    BOOST_TEST(same(bench.state.get("v"), floats("[1, 2, 3, 4, 5]")));
  }
}

BOOST_AUTO_TEST_CASE(only_an_unvalidated_assignment_changes_the_shape) {
  for (VariableBench& bench : both_kinds_of_variable()) {
    bench.assign("Assign", floats("[1, 2]"));
    BOOST_TEST(fails_with("validate_shape", [&] {
      bench.assign("Assign", 3.0F, {{"validate_shape", true}});
    }));
    bench.assign("Assign", 3.0F, {{"validate_shape", false}});
    BOOST_TEST(same(bench.state.get("v"), 3.0F));
  }
}

BOOST_AUTO_TEST_CASE(an_update_that_fails_changes_nothing) {
  for (VariableBench& bench : both_kinds_of_variable()) {
    const Tensor start = floats("[1, 2, 3, 4, 5]");
    BOOST_TEST(fails_with("not been initialised", [&] { bench.assign("AssignAdd", start); }));
    bench.state.set("v", start);
    bench.state.set("short", 1.0F);
    BOOST_TEST(fails_with("has the shape [5]", [&] { bench.assign("AssignAdd", 1.0F); }));
    BOOST_TEST(fails_with("outside", [&] {
      bench.apply("ScatterAdd", {"v"}, {ints("[0, 5]"), 1.0F});
    }));
    const auto step_with = [&](const char* slot) {
      bench.apply("ApplyMomentum", {"v", slot}, {1.0F, start, 1.0F});
    };
    BOOST_TEST(fails_with("the gradient is", [&] { step_with("short"); }));
    BOOST_TEST(fails_with("given twice", [&] { step_with("v"); }));
    const Tensor snapshot = bench.state.get("v");  // So that an update needs memory.
    bench.max_memory = 1;
    BOOST_TEST(fails_with("memory limit", [&] { bench.assign("AssignAdd", start); }));
    BOOST_TEST(same(bench.state.get("v"), floats("[1, 2, 3, 4, 5]")));
  }
}

BOOST_AUTO_TEST_CASE(scatters_apply_repeated_indices_in_order) {
  for (VariableBench& bench : both_kinds_of_variable()) {
    bench.state.set("v", floats("[[1, 2], [3, 4]]"));
    bench.apply("ScatterAdd", {"v"}, {ints("[1, 1]"), floats("[[10, 20], [100, 200]]")});
    bench.apply("ScatterSub", {"v"}, {longs("[1]"), 1.0F});
    bench.apply("ScatterUpdate", {"v"}, {ints("[0, 0]"), floats("[[5, 6], [7, 8]]")});
    BOOST_TEST(same(bench.state.get("v"), floats("[[7, 8], [112, 223]]")));
  }
}

BOOST_AUTO_TEST_CASE(each_optimizer_takes_its_step) {
  struct Step {
    std::string op;
    std::vector<Tensor> operands;
    Attrs attrs;
    std::vector<float> after;  // The variable, from 10, and its slots, from 2 and 16.
  };
  const Attrs nesterov = {{"use_nesterov", true}};
  const std::vector<Tensor> adam = {0.5F, 0.75F, 3.0F, 0.5F, 0.25F, 2.0F, 4.0F};
  const std::vector<Step> steps = {{"ApplyGradientDescent", {0.5F, 4.0F}, {}, {8}},
                                   {"ApplyMomentum", {0.5F, 4.0F, 0.5F}, {}, {7.5, 5}},
                                   {"ApplyMomentum", {0.5F, 4.0F, 0.5F}, nesterov, {6.75, 5}},
                                   {"ApplyRMSProp", {2.0F, 0.5F, 0.25F, 7.0F, 4.0F}, {}, {4, 9, 6}},
                                   {"ApplyAdam", adam, {}, {8.5, 3, 16}},
                                   {"ApplyAdam", adam, nesterov, {8.25, 3, 16}}};
  for (VariableBench& bench : both_kinds_of_variable()) {
    for (const Step& step : steps) {
      std::vector<std::string> names = {"v", "first", "second"};
      for (int i = 0; i < 3; ++i) bench.state.set(names[i], std::array{10.0F, 2.0F, 16.0F}[i]);
      names.resize(step.after.size());
      bench.apply(step.op, names, step.operands, step.attrs);
      for (std::size_t i = 0; i < names.size(); ++i) {
        BOOST_TEST_INFO(step.op << ' ' << names[i]);
        BOOST_TEST(close(bench.state.get(names[i]), step.after[i]));
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(steps_that_lock_the_same_variables_in_either_order_are_atomic) {
  Graph graph = new_graph();
  const Variable a(graph, "a", 0.0F);
  const Variable b(graph, "b", 0.0F);
  const Value zero = graph.constant(0.0F);
  const Value one = graph.constant(1.0F);
  const Node& count_a =
      graph.add({"ResourceApplyMomentum", {b.handle(), a.handle(), zero, one, one}});
  const Node& count_b =
      graph.add({"ResourceApplyMomentum", {a.handle(), b.handle(), zero, one, one}});
  const Executor executor(graph, {.threads = 1});
  executor.run({}, {}, {a.initializer(), b.initializer()});
  const auto count = [&] {
    for (int i = 0; i < 500; ++i) executor.run({}, {}, {count_a, count_b});
  };
  std::thread other(count);
  count();
  other.join();
  BOOST_TEST(same(executor.state().get("a"), 1000.0F));
  BOOST_TEST(same(executor.state().get("b"), 1000.0F));
}

BOOST_AUTO_TEST_CASE(a_handle_gives_rows_and_the_present_shape) {
  Graph graph = new_graph();
  const Variable v(graph, "v", floats("[1]"));
  const Value handle = after({v.assign(floats("[[1, 2], [3, 4]]"))}, v.handle());
  const Value rows = apply_op("ResourceGather", {handle, graph.constant(ints("[1, 0]"))},
                              {{"dtype", DType::float32}, {"batch_dims", 1}});
  const auto found = fetch({rows, apply_op("VariableShape", {handle})});
  BOOST_TEST(same(found[0], floats("[2, 3]")));
  BOOST_TEST(same(found[1], ints("[2, 2]")));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing

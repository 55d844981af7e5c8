#include <map>
#include <set>

#include <sluice/observer.h>
#include <sluice/registry.h>
#include <sluice/v1.h>

#include "placed_programs.h"
#include "ways.h"

namespace sluice::testing {
BOOST_AUTO_TEST_SUITE(partitioning)
namespace {

/// Where each op ran, and what crossed between tasks.
struct Traffic : Observer {
  void node_fired(const Firing& firing) override {
    devices[firing.node.op()].insert(firing.node.device());
    if (firing.node.op() != "_Recv") return;
    dead_messages += firing.is_dead ? 1 : 0;
    if (firing.tag.empty()) return;
    ++messages_in_loops;
    if (!firing.is_dead && firing.outputs[0].rank() > 0) ++arrays_in_loops;
  }

  bool ran_only_on(const std::string& op, int task) const {
    return devices.at(op) == std::set{"/task:" + std::to_string(task)};
  }

  std::map<std::string, std::set<std::string>> devices;
  int messages_in_loops = 0;
  int arrays_in_loops = 0;
  int dead_messages = 0;
};

/// The traffic of a partitioned run, which must give what an unpartitioned one does.
Traffic traffic_of(const Graph& graph, const std::vector<Feed>& feeds, Value fetch) {
  Traffic traffic;
  const Executor executor(graph, {.threads = 1, .partitioned = true});
  const Tensor expected = Executor(graph, {.threads = 1}).run(feeds, {fetch})[0];
  BOOST_TEST(same(executor.run(feeds, {fetch}, {}, {.observer = &traffic})[0], expected));
  BOOST_TEST(same(executor.run(feeds, {fetch})[0], expected));
  return traffic;
}

template <class Build>
auto on_task(Graph& graph, int task, Build build) {
  const DeviceScope scope(graph, task);
  return build();
}

/// Builds `for (i = 0; i < 5; ++i) state = step(state);`
Value five_times(Value state, Form form, const std::function<Value(Value)>& step) {
  const auto goes_on = [](Value i, Value /*now*/) { return i < 5; };
  const auto body = [&](Value i, Value now) { return std::tuple(i + 1, step(now)); };
  return std::get<1>(
      while_loop(std::tuple(state.graph().constant(0), state), goes_on, body, {.form = form}));
}

const Tensor& pair_of_numbers() {
  static const Tensor numbers = Tensor::of({0.5, 0.25});
  return numbers;
}

}  // namespace

BOOST_AUTO_TEST_CASE(random_programs_and_their_gradients_give_the_same_bits_however_placed) {
  for (int seed = 0; seed < 60; ++seed) {
    BOOST_TEST_CONTEXT("seed " << seed) {
      const PlacedProgram placed(seed);
      const auto run = [&](const ExecutorOptions& options) {
        return Executor(placed.program.graph, options)
            .run(placed.program.feeds, placed.fetches, {}, {.timeout = std::chrono::minutes(1)});
      };
      const std::vector<Tensor> expected = run({.threads = 1});
      const std::vector<Tensor> found = run({.threads = 1 + seed / 2 % 2, .partitioned = true});
      for (std::size_t i = 0; i < expected.size(); ++i) BOOST_TEST(same(found[i], expected[i]));
    }
  }
}

BOOST_AUTO_TEST_CASE(devices_are_ignored_unless_the_executor_is_partitioned) {
  Graph graph(standard_ops());
  const Value x = graph.placeholder<double>("x");
  const Value y = on_task(graph, 1, [&] { return sin(x); });
  Traffic traffic;
  Executor(graph).run({{x, 1.0}}, {y}, {}, {.observer = &traffic});
  BOOST_TEST(!traffic.devices.contains("_Recv"));
  BOOST_TEST(traffic_of(graph, {{x, 1.0}}, y).ran_only_on("_Recv", 0));
}

BOOST_AUTO_TEST_CASE(a_task_is_read_from_a_full_device_name) {
  Graph graph(standard_ops());
  const Value x = graph.placeholder<double>("x");
  const auto on = [&](const char* device, const char* op, Value input) {
    return graph.add({.op = op, .inputs = {input}, .device = device}).output();
  };
  const Value y = on("/gpu:1", "Cos", on("/job:worker/task:12/device:CPU:0", "Sin", x));
  const Traffic traffic = traffic_of(graph, {{x, 1.0}}, y);
  BOOST_TEST(traffic.ran_only_on("Sin", 12));
  BOOST_TEST(traffic.ran_only_on("Cos", 0));
  const Value z = on("/task:two", "Exp", x);
  BOOST_TEST(fails_with("no number for its task", [&] { traffic_of(graph, {{x, 1.0}}, z); }));
}

BOOST_AUTO_TEST_CASE(a_dead_token_crosses_and_so_does_a_string) {
  Graph graph(standard_ops());
  const Value p = graph.placeholder<bool>("p");
  const Value words = graph.constant(Tensor::of<std::string>({"", std::string("a\0b", 3)}));
  const auto there_and_back = [&] {
    const Value there = on_task(graph, 1, [&] { return reshape(words, {2, 1}); });
    return reshape(there, {2});
  };
  const Value y = cond(p, there_and_back, [&] { return words; });
  BOOST_TEST(traffic_of(graph, {{p, true}}, y).dead_messages == 0);
  BOOST_TEST(traffic_of(graph, {{p, false}}, y).dead_messages > 0);
}

BOOST_AUTO_TEST_CASE(a_loop_variable_and_its_gradient_stay_on_the_task_that_computes_them) {
  in_both_forms([](Form form) {
    Graph graph(standard_ops());
    const Value w = graph.placeholder<double>("w", {2});
    const Value y = five_times(
        exp(w), form, [&](Value now) { return on_task(graph, 1, [&] { return sin(now * w); }); });
    const Traffic traffic = traffic_of(graph, {{w, pair_of_numbers()}}, gradient(y, w));
    BOOST_TEST(traffic.ran_only_on("Cos", 1));
    BOOST_TEST(traffic.ran_only_on("TensorListPushBack", 1));
    BOOST_TEST(traffic.messages_in_loops > 0);
    BOOST_TEST(traffic.arrays_in_loops == 0);
  });
}

BOOST_AUTO_TEST_CASE(a_gradient_that_is_built_already_is_placed_by_its_forward_name) {
  Graph graph(standard_ops());
  const Value w = graph.placeholder<double>("w", {2});
  const Value y = five_times(exp(w), Form::v1, [&](Value now) { return sin(now * w); });
  const Value slope = gradient(y, w);
  place(graph, [](std::string_view name) {
    return name == "while/Sin" || name == "while/Mul" ? std::optional(1) : std::nullopt;
  });
  const Traffic traffic = traffic_of(graph, {{w, pair_of_numbers()}}, slope);
  BOOST_TEST(traffic.ran_only_on("Cos", 1));
  BOOST_TEST(traffic.arrays_in_loops == 0);
}

BOOST_AUTO_TEST_CASE(a_loop_on_one_task_sends_nothing_while_it_runs) {
  in_both_forms([](Form form) {
    Graph graph(standard_ops());
    const Value x = graph.placeholder<double>("x");
    const Value start = exp(x);
    const Value y = on_task(
        graph, 1, [&] { return five_times(start, form, [](Value now) { return sin(now); }); });
    const Traffic traffic = traffic_of(graph, {{x, 1.0}}, gradient(y, x));
    BOOST_TEST(traffic.ran_only_on("Sin", 1));
    BOOST_TEST(traffic.messages_in_loops == 0);
  });
}

BOOST_AUTO_TEST_CASE(a_frame_in_which_a_node_starves_stays_on_one_task) {
  Graph graph(standard_ops());
  const Value header = v1::header(v1::enter(graph.constant(0), "loop"));
  const Value limit = v1::enter(graph.constant(3), "loop", {.is_constant = true});
  const Node& ports = graph.add({"Switch", {header, header < limit}});
  const Value one = v1::enter(graph.constant(1), "loop", {.is_constant = true});
  // Its second input comes only in iteration 0.
  const Value first = v1::enter(graph.constant(7), "loop");
  const Value starved = on_task(graph, 1, [&] { return header * first; });
  v1::next_iteration(header, ports.output(1) + one);
  const Value never = graph.add({"Switch", {starved, header < header}}).output(1);
  const Value y = graph.add({"Merge", {v1::exit(never), v1::exit(ports.output(0))}}).output();
  const Traffic traffic = traffic_of(graph, {}, y);
  BOOST_TEST(traffic.ran_only_on("Less", 1));
  BOOST_TEST(traffic.messages_in_loops == 0);
}

BOOST_AUTO_TEST_CASE(a_variable_is_on_one_task_in_every_run) {
  Graph graph(standard_ops());
  const Variable total(graph, "total", 1.0);
  const Node& add = on_task(graph, 1, [&] { return std::ref(total.assign_add(2.0)); });
  const Value read = on_task(graph, 2, [&] { return total.read(); });
  const Executor executor(graph, {.partitioned = true});
  Traffic traffic;
  executor.run({}, {}, {total.initializer()}, {.observer = &traffic});
  executor.run({}, {}, {add}, {.observer = &traffic});
  BOOST_TEST(executor.run({}, {read}, {}, {.observer = &traffic})[0].item<double>() == 3.0);
  for (const char* op : {"AssignVariableOp", "AssignAddVariableOp", "ReadVariableOp"}) {
    BOOST_TEST(traffic.ran_only_on(op, 1), op);
  }
}

BOOST_AUTO_TEST_CASE(variables_that_one_op_uses_cannot_be_on_different_tasks) {
  Graph graph(standard_ops());
  const Variable a = on_task(graph, 0, [&] { return Variable(graph, "a", 1.0); });
  const Variable b = on_task(graph, 1, [&] { return Variable(graph, "b", 2.0); });
  const Value either = cond(
      graph.constant(true), [&] { return a.handle(); }, [&] { return b.handle(); });
  const Value y = apply_op("ReadVariableOp", {either}, {{"dtype", DType::float64}});
  const Executor executor(graph, {.partitioned = true});
  BOOST_TEST(fails_with("must be on task 1, but also with 'a'", [&] { executor.run({}, {y}); }));
}

BOOST_AUTO_TEST_CASE(a_graph_that_was_partitioned_for_drawing_cannot_be_run) {
  Graph graph(standard_ops());
  identity(sin(on_task(graph, 1, [&] { return cos(graph.constant(1.0)); })), "y");
  const Graph tasks = partition(graph);
  BOOST_TEST(fails_with("only as part of", [&] { Executor(tasks).run({}, {"y"}); }));
  BOOST_TEST(fails_with("already", [&] { Executor(tasks, {.partitioned = true}).run({}, {"y"}); }));
}

BOOST_AUTO_TEST_CASE(placing_a_graph_leaves_its_copies_alone) {
  Graph graph(standard_ops());
  const Value x = graph.placeholder<double>("x");
  const Value y = call(graph, [&] { return sin(x); });
  const Graph copy = graph;
  place(graph, [](std::string_view name) { return name == "Sin" ? 1 : 0; });
  BOOST_TEST(traffic_of(graph, {{x, 1.0}}, y).ran_only_on("Sin", 1));
  BOOST_TEST(traffic_of(copy, {{x, 1.0}}, y).ran_only_on("Sin", 0));
}

BOOST_AUTO_TEST_CASE(a_failed_placement_leaves_every_device_as_it_was) {
  Graph graph(standard_ops());
  const Value first = graph.constant(1, "first");
  graph.constant(2, "second");
  const auto task_for = [](std::string_view name) { return name == "first" ? 1 : -1; };
  BOOST_TEST(fails_with("there is no task -1", [&] { place(graph, task_for); }));
  BOOST_TEST(first.node().device().empty());
}

BOOST_AUTO_TEST_SUITE_END()
}  // namespace sluice::testing

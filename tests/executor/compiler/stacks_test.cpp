/// The stacks and gradient arrays of TensorFlow's own v1 gradients, in compiled code.

#include <sluice/profile.h>

#include "executor/probes.h"

namespace sluice::testing {
namespace {

const Attrs of_floats = {{"dtype", DType::float32}};

Value new_stack(Graph& graph, DType dtype, int capacity = -1) {
  return apply_op("StackV2", {graph.constant(capacity)}, {{"elem_type", dtype}});
}

Value push(Value stack, Value element) { return apply_op("StackPushV2", {stack, element}); }

Value pop_after(Value earlier, Value stack, DType dtype) {
  return apply_op("StackPopV2", {after({earlier}, stack)}, {{"elem_type", dtype}});
}

/// Pushes a history and its shapes, and then pops both, as the gradient of a broadcast does.
struct ThereAndBack {
  explicit ThereAndBack(int capacity = -1) {
    const Value values = new_stack(graph, DType::float32, capacity);
    const Value shapes = new_stack(graph, DType::int32);
    const Value last = repeat(pushes, x, [&](Value /*i*/, Value now) {
      return after({push(shapes, shape_of(now))}, tanh(push(values, now) * 1.5F));
    });
    const auto back = [&](Value /*i*/, Value now) {
      const Value shape = pop_after(now, shapes, DType::int32);
      const Value axes = apply_op("BroadcastGradientArgs", {shape, shape});
      const Value product = now * pop_after(now, values, DType::float32);
      return reshape(apply_op("Sum", {product, axes}), shape) + 1.0F;
    };
    result = repeat(pops, last, back, {.name = "back"});
  }

  std::vector<Feed> feeds(int pushed, int popped, std::int64_t length = 20) const {
    return {{x, Tensor::of(std::vector(length, 0.3F))}, {pushes, pushed}, {pops, popped}};
  }

  Graph graph = new_graph();
  Value x = graph.placeholder<float>("x", PartialShape::of_rank(1));
  Value pushes = graph.placeholder<int>("pushes", Shape{});
  Value pops = graph.placeholder<int>("pops", Shape{});
  Value result;
};

/// A loop that adds twice to each element of a gradient array, and then gives them all.
Value added_gradients(Graph& graph, Value trips, int reread) {
  const Node& array = graph.add({"TensorArrayV3", {graph.constant(4)}, of_floats});
  const Value rows = graph.constant(Tensor::zeros(DType::float32, {4, 9}));
  const Value indices = graph.constant(Tensor::of({0, 1, 2, 3}));
  const Value written =
      apply_op("TensorArrayScatterV3", {array.output(0), indices, rows, array.output(1)});
  const auto twin = [&](Value flow) {
    return apply_op("TensorArrayGradV3", {array.output(0), flow}, {{"source", "gradients"}});
  };
  const Value flow = repeat(trips, written, [&](Value i, Value now) {
    const Value term = gather(rows, 0) + cast(i, DType::float32);
    const Value next = apply_op("TensorArrayWriteV3", {twin(now), i % 3, term, now});
    if (reread < 0) return next;
    return after(
        {apply_op("TensorArrayReadV3", {twin(now), graph.constant(reread), next}, of_floats)},
        next);
  });
  return apply_op("TensorArrayGatherV3", {twin(flow), indices, flow}, of_floats);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(compiled_stacks)

BOOST_AUTO_TEST_CASE(a_history_on_stacks_comes_back_whatever_its_length_and_shape) {
  const ThereAndBack program;
  in_every_way([&](const ExecutorOptions& way) {
    const Executor executor(program.graph, way);
    for (const int trips : {5, 0, 1, 40, 7}) {
      const std::vector<Feed> feeds = program.feeds(trips, trips, 19 + trips % 2);
      BOOST_TEST(
          same(executor.run(feeds, {program.result})[0],
               Executor(program.graph, {1, Schedule::dataflow}).run(feeds, {program.result})[0]));
    }
  });
}

BOOST_AUTO_TEST_CASE(shapes_that_are_popped_become_constants) {
  const ThereAndBack program;
  const PreparedRun run =
      Executor(program.graph, in_machine_code()).prepare({"x", "pushes", "pops"}, {program.result});
  run({Tensor::zeros(DType::float32, {20}), 5, 5});
  const std::string code = run.compiled_code();
  BOOST_REQUIRE(code.find("# Frame 'back'") != std::string::npos);
  for (const char* op : {"'BroadcastGradientArgs'", "'Sum'", "'Reshape'", "'Mul'"})
    BOOST_TEST(code.find(op) == std::string::npos, op);
}

/// Its stretches in the baseline end after 1, 3 and 7 trips, when the stacks have just run out.
BOOST_AUTO_TEST_CASE(a_loop_of_seven_trips_is_compiled_once_it_has_run_often) {
  const ThereAndBack program;
  const Executor executor(program.graph, {1});
  Profile profile;
  for (int run = 0; run < 2000; ++run)
    executor.run(program.feeds(7, 7), {program.result}, {}, {.profile = &profile});
  BOOST_TEST(profile.frames.at("back").compiled_iterations > 0);
}

BOOST_AUTO_TEST_CASE(a_stack_that_is_full_or_empty_fails_as_its_kernel_does) {
  const ThereAndBack program(/*capacity=*/12);
  in_every_way([&](const ExecutorOptions& way) {
    const Executor executor(program.graph, way);
    const auto run = [&](int pushed, int popped) {
      executor.run(program.feeds(pushed, popped), {program.result});
    };
    BOOST_TEST(fails_with("it may hold 12 elements", [&] { run(13, 13); }));
    BOOST_TEST(fails_with("the stack is empty", [&] { run(9, 10); }));
  });
}

BOOST_AUTO_TEST_CASE(a_gradient_array_sums_what_is_written_and_has_zeros_elsewhere) {
  Graph graph = new_graph();
  const Value trips = graph.placeholder<int>("trips", Shape{});
  const Value totals = sum(added_gradients(graph, trips, -1), {1}) / 9.0F;
  in_every_way([&](const ExecutorOptions& way) {
    const Executor executor(graph, way);
    BOOST_TEST(
        same(executor.run({{trips, 8}}, {totals})[0], Tensor::of({9.0F, 12.0F, 7.0F, 0.0F})));
    BOOST_TEST(same(executor.run({{trips, 0}}, {totals})[0], Tensor::zeros(DType::float32, {4})));
  });
}

BOOST_AUTO_TEST_CASE(a_gradient_cannot_be_added_to_once_it_has_been_read) {
  Graph graph = new_graph();
  const Value totals = added_gradients(graph, graph.constant(8), /*reread=*/0);
  in_every_way([&](const ExecutorOptions& way) {
    BOOST_TEST(fails_with("read", [&] { Executor(graph, way).run({}, {totals}); }));
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing

/// Loops that run on tokens fire their nodes in compiled blocks, and nothing but the speed shows
/// it.

#include <sluice/distributed.h>
#include <sluice/profile.h>

#include "executor/probes.h"

namespace sluice::testing {
namespace {

Value sevenths(Graph& graph, const Shape& shape) {
  Tensor tensor = Tensor::zeros(DType::float32, shape);
  int next = 0;
  for (float& value : tensor.mutable_values<float>())
    value = static_cast<float>(next++ % 7 - 3) / 7;
  return graph.constant(tensor);
}

ExecutorOptions in_tasks() {
  return {.threads = 2, .without = {Optimization::tiering}, .partitioned = true};
}

/// A loop whose state goes to task 1 and back in each trip. Each task computes `layer` of it.
Value there_and_back(Graph& graph, const std::function<Value(Value, Value)>& layer) {
  return repeat(6, sevenths(graph, {20}),
                [&](Value i, Value now) {
                  const Value sent = layer(i, now);
                  Value returned;
                  {
                    const DeviceScope there(graph, 1);
                    returned = layer(i, sent);
                  }
                  const DeviceScope here(graph, 0);
                  return layer(i, returned) + sent;
                },
                {.name = "cut"});
}

Value small_layer(Value /*i*/, Value x) { return tanh(x * x - x); }

}  // namespace

BOOST_AUTO_TEST_SUITE(blocks)

BOOST_AUTO_TEST_CASE(a_loop_that_is_cut_between_tasks_is_compiled_between_its_messages) {
  Graph graph = new_graph();
  const Value last = there_and_back(graph, small_layer);
  const PreparedRun run = Executor(graph, in_tasks()).prepare({}, {last});
  BOOST_TEST(same(run({})[0], Executor(graph, {1, Schedule::dataflow}).run({}, {last})[0]));
  BOOST_TEST(run.compiled_code().find("# A block of frame 'cut@0'") != std::string::npos);
  BOOST_TEST(run.compiled_code().find("# A block of frame 'cut@1'") != std::string::npos);
}

BOOST_AUTO_TEST_CASE(the_dataflow_schedule_has_none) {
  Graph graph = new_graph();
  const Value last = there_and_back(graph, small_layer);
  ExecutorOptions options = in_tasks();
  options.schedule = Schedule::dataflow;
  const PreparedRun run = Executor(graph, options).prepare({}, {last});
  run({});
  BOOST_TEST(run.compiled_code().empty());
}

BOOST_AUTO_TEST_CASE(an_error_in_one_names_its_node_and_iteration) {
  Graph graph = new_graph();
  const Value table = sevenths(graph, {4, 20});
  const Value last = there_and_back(
      graph, [&](Value i, Value x) { return small_layer(i, x + gather(table * x, i)); });
  ExecutorOptions on_tokens = in_tasks();
  on_tokens.schedule = Schedule::dataflow;
  const Error expected = error_from([&] { Executor(graph, on_tokens).run({}, {last}); });
  BOOST_TEST_REQUIRE(expected.tag().back().iteration == 4);
  const Error found = error_from([&] { Executor(graph, in_tasks()).run({}, {last}); });
  BOOST_TEST(std::string(found.what()) == expected.what());
}

BOOST_AUTO_TEST_CASE(the_profile_counts_its_time_as_that_of_its_loop) {
  Graph graph = new_graph();
  const Value last = there_and_back(graph, small_layer);
  Profile profile;
  Executor(graph, in_tasks()).run({}, {last}, {}, {.profile = &profile});
  BOOST_TEST(profile.ops.at("(compiled)").calls >= 2 * 6);
  BOOST_TEST(profile.frames.at("cut@1").dataflow_iterations == 7);
  BOOST_TEST(profile.frames[""].sequential_iterations == 0);
}

BOOST_AUTO_TEST_CASE(the_next_iteration_does_not_wait_for_one) {
  Meeting meeting(2);
  Graph graph = new_graph([&](int /*value*/) { meeting.attend(); });
  const Value x = sevenths(graph, {20});
  const Value total = repeat(2, graph.constant(0), [&](Value i, Value now) {
    const DeviceScope there(graph, 1);
    return now + tap(cast(sum(small_layer(i, x * cast(i, DType::float32))) > 0, DType::int32));
  });
  const PreparedRun run = Executor(graph, in_tasks()).prepare({}, {total});
  BOOST_TEST(run({})[0].item<int>() == 1);
  BOOST_TEST(!run.compiled_code().empty());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing

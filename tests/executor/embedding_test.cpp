/// What a program that embeds an executor relies on.

#include <atomic>

#include <oneapi/tbb/task_group.h>

#include "executor/probes.h"

namespace sluice::testing {
namespace {

/// Adds "amount" to the variable "total", and gives the new total as "sum".
Graph running_total() {
  Graph graph = new_graph();
  const Variable total(graph, "total", 0);
  identity(total.read({total.assign_add(graph.placeholder<int>("amount", Shape{}))}), "sum");
  return graph;
}

Graph graph_with(OpDef op) {
  OpRegistry ops;
  ops.add(std::move(op));
  Graph graph(ops);
  graph.add({.op = "Mine", .inputs = {graph.placeholder<int>("x")}, .name = "mine"});
  return graph;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(embedding)

BOOST_AUTO_TEST_CASE(only_what_the_fetches_and_targets_need_is_run) {
  std::atomic<int> heard = 0;
  Graph graph = new_graph([&](int value) { heard += value; });
  const Value fed = tap(graph.placeholder<int>("x"));
  const Value fetched = tap(fed + 10);
  const Value target = tap(graph.constant(100));
  tap(graph.placeholder<int>("unneeded"));
  in_every_way([&](const ExecutorOptions& way) {
    const auto out = Executor(graph, way).run({{fed, 5}}, {fetched, fed, fetched}, {target});
    BOOST_TEST((same(out[0], 15) && same(out[1], 5) && same(out[2], 15)));
    BOOST_TEST(heard.exchange(0) == 115);
  });
}

BOOST_AUTO_TEST_CASE(a_feed_is_converted_to_its_type_or_refused_by_name) {
  Graph graph = new_graph();
  const Value x = graph.placeholder<double>("input", {2});
  const Value y = identity(x, "output");
  const Executor executor(graph);
  const Tensor pair = Tensor::of({1, 2});
  BOOST_TEST(same(executor.run({{"input:0", pair}}, {y})[0], Tensor::of({1.0, 2.0})));

  const std::vector<std::pair<std::vector<Feed>, const char*>> mistakes = {
      {{}, "feed 'input' with float64[2]"},
      {{{x, 1.0}}, "it is fed a tensor of shape []"},
      {{{x, Tensor()}}, "without a value"},
      {{{x, pair}, {"input:0", pair}}, "'input' is fed twice"},
      {{{"imput", pair}}, "did you mean 'input'?"},
  };
  for (const auto& mistake : mistakes) {
    BOOST_TEST(fails_with(mistake.second, [&] { executor.run(mistake.first, {y}); }));
  }
  BOOST_TEST(fails_with("cannot have -1 threads", [&] { Executor(graph, {.threads = -1}); }));
}

BOOST_AUTO_TEST_CASE(a_feed_need_not_have_the_shape_of_the_value_that_it_replaces) {
  in_every_form_and_way([](Form form, const ExecutorOptions& way) {
    Graph graph = new_graph();
    const Value scalar = graph.constant(1);
    const Value y = repeat(3, scalar, [](Value i, Value x) { return x + i; }, {.form = form});
    const Tensor row = Tensor::of({1, 2, 3, 4, 5});
    BOOST_TEST(to_string(Executor(graph, way).run({{scalar, row}}, {y})[0]) == "[4, 5, 6, 7, 8]");
  });
}

BOOST_AUTO_TEST_CASE(a_prepared_run_outlives_its_graph_and_its_executor) {
  const PreparedRun add = [] {
    const Executor executor(running_total());
    executor.run({}, {}, {"total/init"});
    return executor.prepare({"amount"}, {"sum"});
  }();
  BOOST_TEST(same(add({2})[0], 2));
  BOOST_TEST(same(add({3})[0], 5));
  BOOST_TEST(fails_with("prepared for 1 feeds, but is given 2", [&] { add({1, 2}); }));
}

BOOST_AUTO_TEST_CASE(each_state_is_a_stream_of_its_own) {
  in_every_way([](const ExecutorOptions& way) {
    const Executor executor(running_total(), way);
    const PreparedRun add = executor.prepare({"amount"}, {"sum"});
    State first;
    BOOST_TEST(
        fails_with("'total' has not been initialised", [&] { add({1}, {.state = &first}); }));
    first.set("total", 10);
    BOOST_TEST(same(add({1}, {.state = &first})[0], 11));
    State second = first;
    BOOST_TEST(same(add({100}, {.state = &second})[0], 111));
    BOOST_TEST(same(add({1}, {.state = &first})[0], 12));
    BOOST_TEST(same(second.get("total"), 111));
    BOOST_TEST(executor.state().names().empty());
  });
}

BOOST_AUTO_TEST_CASE(borrowed_memory_is_neither_written_nor_kept) {
  in_every_form_and_way([](Form form, const ExecutorOptions& way) {
    Graph graph = new_graph();
    const Value x = graph.placeholder<int>("x");
    const Value step = graph.placeholder<int>("step", Shape{});
    const Value y =
        repeat(2, x, [&](Value /*i*/, Value now) { return now + step; }, {.form = form});
    const Node& keep = Variable(graph, "kept", Tensor::of({0})).assign(x);
    const Executor executor(graph, way);

    std::vector<int> memory = {1, 2, 3, 4, 5, 10};
    const std::span<const int> view = memory;
    const auto out = executor.run(
        {{x, Tensor::borrow({5}, view.first(5))}, {step, Tensor::borrow({}, view.last(1))}}, {y, x},
        {keep});
    BOOST_TEST(to_string(Tensor::of(memory)) == "[1, 2, 3, 4, 5, 10]");
    std::fill(memory.begin(), memory.end(), 0);
    BOOST_TEST(to_string(out[0]) == "[21, 22, 23, 24, 25]");
    BOOST_TEST(to_string(out[1]) == "[1, 2, 3, 4, 5]");
    BOOST_TEST(same(executor.state().get("kept"), out[1]));
  });
}

BOOST_AUTO_TEST_CASE(a_loop_updates_a_tensor_in_place_when_it_is_the_only_owner) {
  in_every_form_and_way([](Form form, const ExecutorOptions& way) {
    Graph graph = new_graph();
    const Value x = graph.placeholder<int>("x");
    const Value y = repeat(5, x, [](Value i, Value now) { return now + i; }, {.form = form});
    std::vector<Tensor> feeds(1, Tensor::zeros(DType::int32, {100}));
    const void* buffer = feeds[0].data();
    const Tensor result = Executor(graph, way).prepare({x}, {y})(std::move(feeds))[0];
    BOOST_TEST((result.data() == buffer && result.values<int>()[99] == 10));
  });
}

BOOST_AUTO_TEST_CASE(a_user_op_may_have_attrs_several_outputs_and_parallel_pieces) {
  Meeting meeting(8);
  const auto multiples = [&](const Node& node) {
    return [&, count = node.attr<std::int64_t>("count")](KernelCall& call) {
      Tensor out = call.allocate(DType::int32, {count});
      const std::span<int> elements = out.mutable_values<int>();
      call.parallel_for(count, [&](std::int64_t i) {
        meeting.attend();
        if (call.input(0).item<int>() < 0 && i == 5) throw Error("one piece fails");
        elements[i] = static_cast<int>(i) * call.input(0).item<int>();
      });
      call.set_output(0, std::move(out));
      call.set_output(1, count);
    };
  };
  const Graph graph = graph_with({.name = "Mine",
                                  .inputs = {"x: int32"},
                                  .outputs = {"multiples: int32", "count: int64"},
                                  .defaults = {{"count", 9}},
                                  .kernel = multiples});
  const Executor executor(graph, {.threads = 8});
  BOOST_TEST(fails_with("one piece fails", [&] { executor.run({{"x", -1}}, {"mine"}); }));
  const auto out = executor.run({{"x", 2}}, {"mine", "mine:1"});
  BOOST_TEST(to_string(out[0]) == "[0, 2, 4, 6, 8, 10, 12, 14, 16]");
  BOOST_TEST(same(out[1], std::int64_t{9}));
}

BOOST_AUTO_TEST_CASE(cancelling_the_tbb_task_around_a_run_skips_no_piece_of_a_kernel) {
  tbb::task_group outer;
  std::atomic<int> pieces = 0;
  const auto count_pieces = [&](KernelCall& call) {
    call.parallel_for(100, [&](std::int64_t /*i*/) {
      if (pieces++ == 0) outer.cancel();
    });
    return call.take(0);
  };
  const Graph graph = graph_with(
      {.name = "Mine", .inputs = {"x: int32"}, .outputs = {"y: int32"}, .kernel = count_pieces});
  outer.run_and_wait([&] { Executor(graph, {.threads = 2}).run({{"x", 1}}, {"mine"}); });
  BOOST_TEST(pieces == 100);
}

BOOST_AUTO_TEST_CASE(a_user_op_that_breaks_its_signature_is_blamed) {
  const std::vector<std::pair<KernelMaker, const char*>> kernels = {
      {[](KernelCall& /*call*/) { return Tensor(1.0); }, "should be int32, but the kernel gave"},
      {[](KernelCall& /*call*/) {}, "output 0 should be int32"},
      {[](const Node& /*node*/) -> Kernel { throw Error("no such mode"); }, "no such mode"},
  };
  in_every_way([&](const ExecutorOptions& way) {
    for (const auto& [kernel, words] : kernels) {
      const Executor executor(
          graph_with(
              {.name = "Mine", .inputs = {"x: int32"}, .outputs = {"y: int32"}, .kernel = kernel}),
          way);
      const Error failure = error_from([&] { executor.run({{"x", 1}}, {"mine"}); });
      BOOST_TEST(failure.node() == "mine");
      BOOST_TEST(failure.problem().find(words) != std::string::npos, failure.what());
    }
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing

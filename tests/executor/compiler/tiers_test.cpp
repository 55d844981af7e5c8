/// Frames go in and out of compiled code, and nothing but the profile shows it.

#include <semaphore>
#include <thread>

#include <sluice/gradients.h>
#include <sluice/profile.h>

#include "executor/probes.h"

namespace sluice::testing {
namespace {

using namespace std::chrono_literals;

Tensor ramp(const Shape& shape) {
  Tensor tensor = Tensor::zeros(DType::float32, shape);
  float next = 0;
  for (float& value : tensor.mutable_values<float>()) value = next += 0.001f;
  return tensor;
}

Tensor by_tokens(const Graph& graph, const std::vector<Feed>& feeds, Value fetch) {
  return Executor(graph, {1, Schedule::dataflow}).run(feeds, {fetch})[0];
}

void in_both_back_ends(const std::function<void(const ExecutorOptions&)>& check) {
  BOOST_TEST_CONTEXT("machine code") { check(in_machine_code()); }
  BOOST_TEST_CONTEXT("interpreted") { check(in_the_interpreter()); }
}

}  // namespace

BOOST_AUTO_TEST_SUITE(tiers)

BOOST_AUTO_TEST_CASE(a_loop_of_one_trip_is_not_compiled) {
  Graph graph = new_graph();
  const Value last =
      repeat(1, graph.constant(ramp({8})), [](Value /*i*/, Value now) { return tanh(now); });
  const PreparedRun run = Executor(graph).prepare({}, {last});
  run({});
  BOOST_TEST(run.compiled_code().empty());
}

BOOST_AUTO_TEST_CASE(a_hot_loop_that_would_mostly_call_kernels_stays_in_the_baseline) {
  Graph graph = new_graph();
  const Value last = repeat(100'000, graph.constant(0),
                            [](Value /*i*/, Value now) { return tap(tap(tap(tap(now)))); });
  const PreparedRun run = Executor(graph, {1}).prepare({}, {last});
  run({});
  BOOST_TEST(run.compiled_code().empty());
}

BOOST_AUTO_TEST_CASE(a_compiled_run_reads_whatever_its_variables_hold_by_then) {
  Graph graph = new_graph();
  const Variable weights(graph, "weights", ramp({40}));
  const Value read = weights.read();
  const Value y = tanh(read * 3.0F);
  in_both_back_ends([&](const ExecutorOptions& options) {
    const PreparedRun run = Executor(graph, options).prepare({}, {y});
    for (const Shape& shape : {Shape{40}, Shape{3, 5}, Shape{40}, Shape{}}) {
      State state;
      state.set("weights", ramp(shape));
      const Tensor expected = by_tokens(graph, {{read, ramp(shape)}}, y);
      BOOST_TEST(same(run({}, {.state = &state})[0], expected));
      BOOST_TEST(same(state.get("weights"), ramp(shape)));
    }
    // It knew the shape, or it would have had to call the kernel.
    BOOST_TEST(run.compiled_code().find("float32[3, 5] = multiply") != std::string::npos);
    BOOST_TEST(fails_with("'weights'", [&] { run({}); }));
  });
}

BOOST_AUTO_TEST_CASE(a_long_loop_changes_to_compiled_code_midway_with_its_history) {
  in_both_forms([](Form form) {
    Graph graph = new_graph();
    const Value w = graph.constant(0.999);
    const auto step = [&](Value /*i*/, Value now) { return now * w + 0.001; };
    const Value last = repeat(200'000, w, step, {.name = "long", .form = form});
    const Value slope = gradients({last}, {w})[0];

    Profile profile;
    const Tensor found = Executor(graph, {1}).run({}, {slope}, {}, {.profile = &profile})[0];
    const Executor plain(graph, {.threads = 1, .without = {Optimization::compilation}});
    BOOST_TEST(same(found, plain.run({}, {slope})[0]));
    BOOST_TEST(std::ranges::any_of(profile.frames, [](const auto& frame) {
      return frame.second.compiled_iterations > 0 &&
             frame.second.compiled_iterations < frame.second.sequential_iterations;
    }));
  });
}

BOOST_AUTO_TEST_CASE(code_for_one_shape_or_axis_is_not_used_for_another) {
  Graph graph = new_graph();
  const Value x = graph.placeholder<float>("x", PartialShape::of_rank(2));
  const Value axis = graph.placeholder<int>("axis", Shape{});
  const Value last = repeat(3, x, [&](Value /*i*/, Value now) {
    return tanh(now + apply_op("Sum", {now, axis}, {{"keep_dims", true}}));
  });
  in_both_back_ends([&](const ExecutorOptions& way) {
    const Executor executor(graph, way);
    for (int turn = 0; turn < 30; ++turn) {
      const std::vector<Feed> feeds = {{x, ramp({turn % 3, turn % 5 * 4})}, {axis, turn % 2}};
      BOOST_TEST(same(executor.run(feeds, {last})[0], by_tokens(graph, feeds, last)));
    }
  });
}

BOOST_AUTO_TEST_CASE(a_scan_and_its_gradient_agree_with_tokens_for_any_number_of_rows) {
  in_both_forms([](Form form) {
    Graph graph = new_graph();
    const Value xs = graph.placeholder<float>("xs", PartialShape::of_rank(2));
    const auto step = [](Value now, Value x) { return std::pair(sin(now + sum(x)), x * now); };
    const Value ys = scan(graph.constant(1.0f), xs, step, {.form = form}).second;
    const Value slope = gradients({sum(ys * ys)}, {xs})[0];
    in_both_back_ends([&](const ExecutorOptions& way) {
      const Executor executor(graph, way);
      for (const Shape& shape : {Shape{5, 3}, Shape{300, 3}, Shape{1, 3}, Shape{4, 0}}) {
        const std::vector<Feed> feeds = {{xs, ramp(shape)}};
        BOOST_TEST(same(executor.run(feeds, {slope})[0], by_tokens(graph, feeds, slope)));
      }
    });
  });
}

BOOST_AUTO_TEST_CASE(an_error_in_an_inner_loop_names_its_node_and_both_iterations) {
  Graph graph = new_graph();
  const Value table = graph.constant(ramp({23}));
  const Value total = repeat(10, graph.constant(0.0f), [&](Value i, Value outer) {
    return repeat(5, outer, [&](Value j, Value now) { return now + gather(table, i * 5 + j); });
  });
  const auto failure_in = [&](const ExecutorOptions& way) {
    return error_from([&] { Executor(graph, way).run({}, {total}); });
  };
  const Error expected = failure_in({.threads = 1, .without = {Optimization::compilation}});
  BOOST_TEST_REQUIRE(expected.tag().size() == 2);
  BOOST_TEST(expected.tag().front().iteration == 4);
  BOOST_TEST(expected.tag().back().iteration == 3);
  in_both_back_ends([&](const ExecutorOptions& way) {
    BOOST_TEST(std::string(failure_in(way).what()) == expected.what());
  });
}

BOOST_AUTO_TEST_CASE(code_for_a_counter_from_zero_is_not_used_for_one_from_below_zero) {
  Graph graph = new_graph();
  const Value table = graph.constant(ramp({8}));
  const Value from = graph.placeholder<int>("from", Shape{});
  const Value total = std::get<1>(while_loop(
      std::tuple{from, graph.constant(0.0F)}, [](Value i, Value /*now*/) { return i < 8; },
      [&](Value i, Value now) {
        return std::tuple{i + 1, now + gather(table, i)};
      }));
  in_both_back_ends([&](const ExecutorOptions& way) {
    const Executor executor(graph, way);
    BOOST_TEST(same(executor.run({{from, 0}}, {total})[0], by_tokens(graph, {{from, 0}}, total)));
    BOOST_TEST(fails_with("-3", [&] { executor.run({{from, -3}}, {total}); }));
  });
}

BOOST_AUTO_TEST_CASE(one_index_from_the_end_is_right_for_axes_of_different_sizes) {
  Graph graph = new_graph();
  const auto element = [&](std::int64_t size, Value index) {
    const Value begin = stack({index});
    return apply_op(
        "StridedSlice",
        {graph.constant(ramp({size})), begin, begin + 1, graph.constant(Tensor::of({1}))},
        {{"shrink_axis_mask", 1}});
  };
  const Value total = repeat(4, graph.constant(0.0F), [&](Value i, Value now) {
    const Value last = minimum(i, -1);
    return now + element(1000, last) + element(7, last) + element(500, last);
  });
  in_both_back_ends([&](const ExecutorOptions& way) {
    BOOST_TEST(same(Executor(graph, way).run({}, {total})[0], by_tokens(graph, {}, total)));
  });
}

BOOST_AUTO_TEST_CASE(a_condition_that_uses_each_of_its_parts_twice_can_be_compiled) {
  Graph graph = new_graph();
  const auto goes_on = [](Value i) {
    Value all = i < 5;
    for (int part = 0; part < 64; ++part)
      all = logical_and(all, logical_and(all, not_equal(i * i, 100 + part)));
    return all;
  };
  const Value last = while_loop(graph.constant(0), goes_on, [](Value i) { return i + 1; });
  BOOST_TEST(same(Executor(graph, in_machine_code()).run({}, {last})[0], 5));
}

BOOST_AUTO_TEST_CASE(an_endless_compiled_loop_ends_at_its_timeout) {
  Graph graph = new_graph();
  const Value never = while_loop(
      graph.constant(1.0), [](Value now) { return now > 0; }, [](Value now) { return sqrt(now); });
  in_both_back_ends([&](const ExecutorOptions& way) {
    const Executor executor(graph, way);
    BOOST_TEST(fails_with("time", [&] { executor.run({}, {never}, {}, {.timeout = 20ms}); }));
  });
}

BOOST_AUTO_TEST_CASE(the_history_of_a_compiled_loop_counts_towards_the_memory_limit) {
  Graph graph = new_graph();
  const Value w = graph.constant(ramp({64}));
  const Value last = repeat(1'000'000, w, [&](Value /*i*/, Value now) { return tanh(now * w); });
  const Value slope = gradients({sum(last)}, {w})[0];
  in_both_back_ends([&](ExecutorOptions way) {
    way.max_memory = 1 << 20;
    BOOST_TEST(fails_with("memory limit", [&] { Executor(graph, way).run({}, {slope}); }));
  });
}

BOOST_AUTO_TEST_CASE(a_gap_in_a_growing_array_reads_as_zeros) {
  Graph graph = new_graph();
  const Node& array = graph.add({"TensorArrayV3",
                                 {graph.constant(0)},
                                 {{"dtype", DType::float32},
                                  {"dynamic_size", true},
                                  {"element_shape", PartialShape(Shape{})}}});
  const Value total = repeat(50, graph.constant(1.0f), [&](Value i, Value now) {
    const Value flow = apply_op("TensorArrayWriteV3", {array.output(0), 2 * i + 1, now, now});
    return now + apply_op("TensorArrayReadV3", {array.output(0), 2 * i, flow},
                          {{"dtype", DType::float32}});
  });
  in_both_back_ends([&](const ExecutorOptions& way) {
    BOOST_TEST(same(Executor(graph, way).run({}, {total})[0], 1.0f));
  });
}

BOOST_AUTO_TEST_CASE(an_inner_loop_sees_what_another_thread_writes_to_a_variable) {
  std::binary_semaphore has_started(0);
  Graph graph = new_graph([&](int trip) {
    if (trip == 1) has_started.release();
  });
  const Variable gate(graph, "gate", 0);
  const Node& opening = gate.assign(1);
  const Value last = repeat(1, graph.constant(0), [&](Value /*i*/, Value start) {
    return while_loop(
        start, [&](Value trip) { return gate.read({trip}) < 1; },
        [](Value trip) { return minimum(tap(trip) + 1, 2); });
  });
  const Executor executor(graph, in_machine_code());
  executor.run({}, {}, {gate.initializer()});
  const std::jthread opener([&] {
    has_started.acquire();
    executor.run({}, {}, {opening});
  });
  BOOST_TEST(executor.run({}, {last}, {}, {.timeout = 1min})[0].item<int>() == 2);
}

BOOST_AUTO_TEST_CASE(a_huge_tensor_fails_as_it_does_in_its_kernel_and_only_if_it_is_reached) {
  constexpr std::int64_t many = std::int64_t{1} << 40;
  for (const Tensor& shape : {Tensor::of({many << 22}), Tensor::of({many, many})}) {
    Graph graph = new_graph();
    const Value from = graph.placeholder<int>("from", Shape{});
    const Value last = repeat(3, graph.constant(1.0f), [&](Value i, Value now) {
      return cond(
          i >= from,
          [&] {
            return sum(apply_op("Fill", {graph.constant(shape), now}));
          },
          [&] { return now + 1; });
    });
    const Error expected = error_from([&] { by_tokens(graph, {{from, 2}}, last); });
    in_both_back_ends([&](const ExecutorOptions& way) {
      const Executor executor(graph, way);
      BOOST_TEST(same(executor.run({{from, 3}}, {last})[0], 4.0f));
      BOOST_TEST(error_from([&] { executor.run({{from, 2}}, {last}); }).node() == expected.node());
    });
  }
}

BOOST_AUTO_TEST_CASE(a_dead_fetch_is_an_error_in_a_hot_run_too) {
  Graph graph = new_graph();
  const Value taken = graph.placeholder<bool>("taken", Shape{});
  const Value result = -graph.add({"Switch", {graph.constant(2), taken}}).output(1);
  const Executor executor(graph, in_machine_code());
  BOOST_TEST(same(executor.run({{taken, true}}, {result})[0], -2));
  BOOST_TEST(fails_with("dead", [&] { executor.run({{taken, false}}, {result}); }));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing

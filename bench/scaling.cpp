/// How the dataflow schedule scales: each graph on one thread, and on one for each core.

#include <algorithm>
#include <chrono>
#include <functional>
#include <thread>
#include <vector>

#include <benchmark/benchmark.h>

#include <sluice/control_flow.h>
#include <sluice/executor.h>
#include <sluice/registry.h>

namespace sluice {
namespace {

/// The product of two square matrices of this size takes about 2 us.
constexpr int side = 48;

Value filled(Graph& graph, const Shape& shape, float element) {
  return graph.constant(Tensor::of(shape, std::vector<float>(shape.element_count(), element)));
}

/// A matrix that leaves a constant one as it is, so that no product overflows or underflows.
Value averaging(Graph& graph, int size) {
  return filled(graph, {size, size}, 1.0F / static_cast<float>(size));
}

Value repeated(int trips, Value start, const std::function<Value(Value)>& step) {
  const auto goes_on = [&](Value i, Value /*y*/) { return i < trips; };
  const auto body = [&](Value i, Value y) { return std::tuple(i + 1, step(y)); };
  return std::get<1>(while_loop(std::tuple(start.graph().constant(0), start), goes_on, body));
}

/// `width` chains of `depth` steps, which all start from x.
Values chains(Value x, int width, int depth, const std::function<Value(Value)>& step) {
  Values ends(width, x);
  for (Value& end : ends) {
    for (int level = 0; level < depth; ++level) end = step(end);
  }
  return ends;
}

/// The first of some values, once they have all been computed.
Value joined(const Values& values) {
  return after({values.begin() + 1, values.end()}, values.front());
}

// Wide graphs.

Value wide_products(Graph& graph) {
  const Value weights = averaging(graph, side);
  return joined(
      chains(filled(graph, {side, side}, 1), 64, 16, [&](Value y) { return matmul(y, weights); }));
}

Value wide_layers(Graph& graph) {
  const Value weights = averaging(graph, side);
  return repeated(16, filled(graph, {side, side}, 1), [&](Value x) {
    return joined(chains(x, 64, 1, [&](Value y) { return matmul(y, weights); }));
  });
}

Value wide_small_nodes(Graph& graph) {
  return joined(chains(filled(graph, {256}, 1), 512, 16, [](Value y) { return tanh(y); }));
}

// Independent frames.

Value scalar_loop(Value x, int trips) {
  return repeated(trips, x, [&](Value y) { return y * 0.5 + x; });
}

Value loops_side_by_side(Graph& graph) {
  return joined(chains(graph.constant(1.0F), 16, 1, [](Value x) { return scalar_loop(x, 2'000); }));
}

Value loops_in_a_loop(Graph& graph) {
  const Value x = graph.constant(1.0F);
  return repeated(64, x, [&](Value total) { return total + scalar_loop(x, 2'000); });
}

// A pipeline: layer l at step t needs layer l - 1 at step t, and itself at step t - 1.

Value stacked_cells(Graph& graph, int batch, int units) {
  const Value weights = averaging(graph, units);
  const Value start = filled(graph, {batch, units}, 1);
  const auto goes_on = [](Value t, const Values& /*states*/) { return t < 200; };
  const auto body = [&](Value t, Values states) {
    Value below = start;
    for (Value& state : states) below = state = tanh(matmul(state + below, weights));
    return std::tuple(t + 1, states);
  };
  const std::tuple first(graph.constant(0), Values(8, start));
  return std::get<1>(while_loop(first, goes_on, body)).back();
}

Value small_stacked_cells(Graph& graph) { return stacked_cells(graph, 32, 64); }
Value large_stacked_cells(Graph& graph) { return stacked_cells(graph, 64, 128); }

// Serial loops, which a second thread cannot help, and must not slow.

Value serial_scalars(Graph& graph) { return scalar_loop(graph.constant(1.0F), 20'000); }

Value serial_products(Graph& graph) {
  const Value weights = averaging(graph, side);
  return repeated(1'000, filled(graph, {side, side}, 1),
                  [&](Value y) { return matmul(y, weights); });
}

/// Each trip has two products of under a microsecond, which tempt a scheduler to share them.
Value serial_forks(Graph& graph) {
  const Value weights = averaging(graph, 32);
  return repeated(1'000, filled(graph, {32, 32}, 1),
                  [&](Value y) { return maximum(matmul(y, weights), matmul(weights, y)); });
}

double median(std::vector<double> times) {
  std::ranges::sort(times);
  return times[times.size() / 2];
}

void time_runs(const PreparedRun& run, std::vector<double>& times) {
  for (int i = 0; i < 5; ++i) {
    const auto start = std::chrono::steady_clock::now();
    run({});
    times.push_back(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
}

/// The ceiling is what the machine allows: the speed-up of a separate run on each core. The three
/// take turns, a few runs at a time, since a shared machine's speed drifts.
void scaling(benchmark::State& state, Value (*build)(Graph&)) {
  Graph graph(standard_ops());
  const Value result = build(graph);
  const auto prepare = [&](int threads) {
    return Executor(graph, {threads, Schedule::dataflow}).prepare({}, {result});
  };
  const PreparedRun on_all = prepare(0);
  std::vector<PreparedRun> on_one;
  while (on_one.size() < std::thread::hardware_concurrency()) on_one.push_back(prepare(1));
  std::vector<double> one;
  std::vector<double> all;
  std::vector<std::vector<double>> apart(on_one.size());
  while (state.KeepRunning()) {
    time_runs(on_one[0], one);
    time_runs(on_all, all);
    std::vector<std::jthread> threads;
    for (std::size_t i = 1; i < on_one.size(); ++i) {
      threads.emplace_back([&, i] { time_runs(on_one[i], apart[i]); });
    }
    time_runs(on_one[0], apart[0]);
  }
  state.counters["one_thread"] = median(one);
  state.counters["all_threads"] = median(all);
  state.counters["speed_up"] = median(one) / median(all);
  for (const std::vector<double>& times : apart)
    state.counters["ceiling"] += median(one) / median(times);
}

#define SCALING(build) BENCHMARK_CAPTURE(scaling, build, build)->UseRealTime()->MinTime(2)
SCALING(wide_products);
SCALING(wide_layers);
SCALING(wide_small_nodes);
SCALING(loops_side_by_side);
SCALING(loops_in_a_loop);
SCALING(small_stacked_cells);
SCALING(large_stacked_cells);
SCALING(serial_scalars);
SCALING(serial_products);
SCALING(serial_forks);

}  // namespace
}  // namespace sluice

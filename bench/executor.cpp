/// The executor's own costs: what it spends besides the arithmetic.

#include <functional>

#include <benchmark/benchmark.h>

#include <sluice/control_flow.h>
#include <sluice/executor.h>
#include <sluice/gradients.h>
#include <sluice/registry.h>

namespace sluice {
namespace {

constexpr int trips = 10'000;

/// Applies `step` to x, `trips` times.
Value iterated(Value x, const std::function<Value(Value)>& step) {
  const auto goes_on = [](Value i, Value /*y*/) { return i < trips; };
  const auto body = [&](Value i, Value y) { return std::tuple(i + 1, step(y)); };
  return std::get<1>(while_loop(std::tuple(x.graph().constant(0), x), goes_on, body));
}

Value plain_loop(Value x) {
  return iterated(x, [&](Value y) { return y * 0.5 + x; });
}

Value branching_loop(Value x) {
  return iterated(x, [&](Value y) {
    return cond(
        y > 0.5, [&] { return y * x; }, [&] { return y + 0.6; });
  });
}

Value gradient_of_branching_loop(Value x) { return gradient(branching_loop(x), x); }

void time_runs(benchmark::State& state, Value (*build)(Value), const Shape& shape,
               const ExecutorOptions& options) {
  Graph graph(standard_ops());
  const Value x = graph.placeholder<float>("x", shape);
  const Value y = build(x);
  const PreparedRun run = Executor(graph, options).prepare({x}, {y});
  const Tensor feed = Tensor::zeros(DType::float32, shape);
  while (state.KeepRunning()) run({feed});
}

void loop(benchmark::State& state, Value (*build)(Value), const Shape& shape,
          Schedule schedule = Schedule::automatic) {
  time_runs(state, build, shape, {.schedule = schedule});
  using benchmark::Counter;
  state.counters["trip"] = Counter(trips, Counter::kIsIterationInvariantRate | Counter::kInvert);
}

void prepared_call(benchmark::State& state) {
  time_runs(state, [](Value x) { return x + 1; }, {}, {});
}

void planning(benchmark::State& state) {
  Graph graph(standard_ops());
  const Value x = graph.placeholder<float>("x");
  Value y = x;
  for (int i = 0; i < state.range(0); ++i) y = y * x;
  while (state.KeepRunning()) Executor(graph).prepare({x}, {y});
}

BENCHMARK_CAPTURE(loop, scalars, plain_loop, {});
BENCHMARK_CAPTURE(loop, scalars_in_dataflow, plain_loop, {}, Schedule::dataflow);
BENCHMARK_CAPTURE(loop, vectors_of_64, plain_loop, {64});
BENCHMARK_CAPTURE(loop, branch, branching_loop, {});
BENCHMARK_CAPTURE(loop, gradient_of_branch, gradient_of_branching_loop, {});
BENCHMARK(prepared_call);
BENCHMARK(planning)->Arg(1'000)->Arg(100'000)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace sluice

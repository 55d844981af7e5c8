/// What each way to differentiate a long loop costs in time and memory, and how long a Jacobian
/// takes to build.

#include <benchmark/benchmark.h>

#include <sluice/sluice.h>

namespace sluice {
namespace {

constexpr int steps = 1'000'000;

/// Swings a damped pendulum, whose state is an angle and a speed, by classical Runge-Kutta steps.
Value swing(Value start, Value damping, Value trips, Form form) {
  const auto slope = [&](Value state) {
    const Value speed = gather(state, 1);
    return stack({speed, -sin(gather(state, 0)) - damping * speed});
  };
  const auto step = [&](Value i, Value state) {
    constexpr double h = 1e-5;
    const Value k1 = slope(state);
    const Value k2 = slope(state + h / 2 * k1);
    const Value k3 = slope(state + h / 2 * k2);
    const Value k4 = slope(state + h * k3);
    return std::tuple(i + 1, state + h / 6 * (k1 + 2 * (k2 + k3) + k4));
  };
  const auto goes_on = [&](Value i, Value /*state*/) { return i < trips; };
  return std::get<1>(
      while_loop(std::tuple(start.graph().constant(0), start), goes_on, step, {.form = form}));
}

using Derivative = std::function<Value(Value energy, Value damping)>;

void time_pendulum(benchmark::State& state, Form form, const Derivative& derivative) {
  Graph graph(standard_ops());
  const Value damping = graph.placeholder<double>("damping", Shape{});
  const Value trips = graph.placeholder<int>("trips", Shape{});
  const Value last = swing(graph.constant(Tensor::of({1.0, 0.0})), damping, trips, form);
  const Value result = derivative(sum(square(last)), damping);
  const Executor executor(graph, {.threads = 1});
  const PreparedRun run = executor.prepare({damping, trips}, {result});
  while (state.KeepRunning()) run({Tensor(0.1), Tensor(steps)});
  state.counters["peak_bytes"] = static_cast<double>(executor.peak_memory());
}

void pendulum_alone(benchmark::State& state, Form form) {
  time_pendulum(state, form, [](Value y, Value /*x*/) { return y; });
}

void pendulum_forward_mode(benchmark::State& state, Form form) {
  time_pendulum(state, form, [](Value y, Value x) { return jvp(y, x, ones_like(x)); });
}

void pendulum_reverse_mode(benchmark::State& state, Form form) {
  const GradientOptions options{.snapshots = static_cast<int>(state.range(0))};
  time_pendulum(state, form, [&](Value y, Value x) { return gradient(y, x, options); });
}

/// Of 400 outputs with respect to 400 inputs. If it is run too, the time includes planning that.
void jacobian_through_a_loop(benchmark::State& state, Form form, bool is_run) {
  while (state.KeepRunning()) {
    Graph graph(standard_ops());
    const Value x = graph.placeholder<double>("x", {400});
    const auto step = [&](Value i, Value v) { return std::tuple(i + 1, tanh(v * x + mean(v))); };
    const auto goes_on = [](Value i, Value /*v*/) { return i < 100; };
    const Value y =
        std::get<1>(while_loop(std::tuple(graph.constant(0), x), goes_on, step, {.form = form}));
    const Value slopes = jacobian(y, x);
    if (is_run) Executor(graph).run({{x, Tensor::of({400}, std::vector(400, 0.5))}}, {slopes});
  }
}

void in_milliseconds(benchmark::internal::Benchmark* run) {
  run->Unit(benchmark::kMillisecond)->UseRealTime();
}
void with_every_count(benchmark::internal::Benchmark* run) {
  run->Apply(in_milliseconds)
      ->ArgName("snapshots")
      ->Arg(0)
      ->RangeMultiplier(10)
      ->Range(10, 100'000);
}

BENCHMARK_CAPTURE(pendulum_alone, v1, Form::v1)->Apply(in_milliseconds);
BENCHMARK_CAPTURE(pendulum_alone, functional, Form::functional)->Apply(in_milliseconds);
BENCHMARK_CAPTURE(pendulum_forward_mode, v1, Form::v1)->Apply(in_milliseconds);
BENCHMARK_CAPTURE(pendulum_forward_mode, functional, Form::functional)->Apply(in_milliseconds);
BENCHMARK_CAPTURE(pendulum_reverse_mode, v1, Form::v1)->Apply(with_every_count);
BENCHMARK_CAPTURE(pendulum_reverse_mode, functional, Form::functional)->Apply(with_every_count);
BENCHMARK_CAPTURE(jacobian_through_a_loop, v1_built, Form::v1, false)->Apply(in_milliseconds);
BENCHMARK_CAPTURE(jacobian_through_a_loop, v1_run, Form::v1, true)->Apply(in_milliseconds);
BENCHMARK_CAPTURE(jacobian_through_a_loop, functional_built, Form::functional, false)
    ->Apply(in_milliseconds);
BENCHMARK_CAPTURE(jacobian_through_a_loop, functional_run, Form::functional, true)
    ->Apply(in_milliseconds);

}  // namespace
}  // namespace sluice

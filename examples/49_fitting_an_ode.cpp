// Finds the two rates of a predator-prey model from where its populations end up. The solver picks
// its own steps, so nobody knows beforehand how many trips its loop makes.

#include <iomanip>
#include <iostream>

#include <sluice/sluice.h>

namespace {

using namespace sluice;

Value growth(Value populations, Value rates) {
  const Value prey = gather(populations, 0);
  const Value predators = gather(populations, 1);
  return stack({prey * (gather(rates, 0) - predators), predators * (prey - gather(rates, 1))});
}

/// Heun's method. Its difference from Euler's estimates the error, which sets the next step.
Value solve(Value start, Value rates, double duration) {
  constexpr double tolerance = 1e-6;
  const auto goes_on = [&](Value time, Value /*step*/, Value /*y*/) { return time < duration; };
  const auto try_step = [&](Value time, Value step, Value y) {
    const Value h = minimum(step, duration - time);
    const Value before = growth(y, rates);
    const Value after = growth(y + h * before, rates);
    // The steps are a means to the solution, and so get no derivative.
    const Value error = stop_gradient(sum(abs(h / 2 * (after - before))));
    const Value next_step = h * minimum(0.9 * sqrt(tolerance / error), 2.0);
    return cond(
        error <= tolerance,
        [&] { return std::tuple(time + h, next_step, y + h / 2 * (before + after)); },
        [&] { return std::tuple(time, next_step, y); });
  };
  Graph& graph = start.graph();
  const std::tuple first(graph.constant(0.0), graph.constant(0.1), start);
  return std::get<2>(while_loop(first, goes_on, try_step, {.name = "solver"}));
}

}  // namespace

int main() {
  Graph graph(standard_ops());
  const Value rates = graph.placeholder<double>("rates", {2});
  const Value observed = graph.placeholder<double>("observed", {2});
  const Value end = solve(graph.constant(Tensor::of({2.0, 1.0})), rates, 1.0);
  const Value loss = sum(square(end - observed));

  const Value slope = gradient(loss, rates, {.snapshots = 50});
  std::cout << to_string(loop_memory(graph).front()) << '\n';
  // With so few unknowns, Newton's method on the Jacobian is quicker than following the slope.
  const Value better = rates - matvec(inverse(jacobian(end, rates)), end - observed);

  const Executor executor(graph);
  const Tensor data = executor.run({{rates, Tensor::of({1.5, 0.8})}}, {end})[0];
  Tensor guess = Tensor::of({1.0, 1.0});
  for (int round = 0; round < 4; ++round) {
    const auto results = executor.run({{rates, guess}, {observed, data}}, {slope, better});
    std::cout << std::fixed << std::setprecision(3) << "rates " << guess.values<double>()[0] << ' '
              << guess.values<double>()[1] << ", slope of the first "
              << std::abs(results[0].values<double>()[0]) << '\n';
    guess = results[1];
  }
}

// Output:
// 'solver' keeps up to 50 snapshots of 32 bytes (float64[2], 2 of float64[])
// rates 1.000 1.000, slope of the first 2.691
// rates 1.534 0.675, slope of the first 1.067
// rates 1.505 0.799, slope of the first 0.040
// rates 1.500 0.800, slope of the first 0.000

// A loop, built from two lambdas and then run: how often must 1 be multiplied by x to reach 100?

#include <iostream>

#include <sluice/sluice.h>

int main() {
  using namespace sluice;
  Graph graph(standard_ops());
  const Value x = graph.placeholder<double>("x");

  // steps = 0; power = 1; while (power < 100) { steps += 1; power *= x; }
  const std::tuple start(graph.constant(0), graph.constant(1.0));
  const auto condition = [](Value /*steps*/, Value power) { return power < 100.0; };
  const auto body = [&](Value steps, Value power) { return std::tuple(steps + 1, power * x); };
  const auto [steps, power] = while_loop(start, condition, body);

  // Nothing has been computed yet. Feed x = 3, and fetch both results.
  const std::vector<Tensor> results = Executor(graph).run({{x, 3.0}}, {steps, power});
  std::cout << results[0] << ' ' << results[1] << '\n';  // 5 243
}

// Output:
// 5 243

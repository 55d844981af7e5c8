// A loop, built from two lambdas and then run: how often must 1 be multiplied by x to reach 100?

#include <iostream>

#include <sluice/sluice.h>

int main() {
  using namespace sluice;
  Graph graph(standard_ops());
  const Value x = graph.placeholder<double>("x");
  const auto goes_on = [](Value /*n*/, Value p) { return p < 100.0; };
  const auto step = [&](Value n, Value p) { return std::tuple(n + 1, p * x); };
  const auto [steps, power] =
      while_loop(std::tuple(graph.constant(0), graph.constant(1.0)), goes_on, step);

  const auto out = Executor(graph).run({{x, 3.0}}, {steps, power});
  std::cout << out[0] << ' ' << out[1] << '\n';  // 5 243
}

// Output:
// 5 243

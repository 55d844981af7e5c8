// The first and second derivatives of a loop. Each is more nodes in the same graph, so the second
// is just the gradient of the first.

#include <iostream>

#include <sluice/sluice.h>

int main() {
  using namespace sluice;
  Graph graph(standard_ops());
  const Value x = graph.placeholder<double>("x");
  const auto goes_on = [](Value p) { return p < 100.0; };
  const Value power = while_loop(graph.constant(1.0), goes_on, [&](Value p) { return p * x; });
  const Value slope = gradient(power, x);
  const Value curvature = gradient(slope, x);

  // At 3 the loop runs five times, and so computes x^5.
  const auto out = Executor(graph).run({{x, 3.0}}, {power, slope, curvature});
  std::cout << out[0] << ' ' << out[1] << ' ' << out[2] << '\n';  // 243 405 540
}

// Output:
// 243 405 540

// A gradient of one's own. That of log(1 + exp(x)) is inf / inf for a large x, unless it is told.

#include <cmath>
#include <iostream>

#include <sluice/sluice.h>

int main() {
  using namespace sluice;
  Graph graph(standard_ops());
  const Value x = graph.placeholder<double>("x");
  const auto softplus = [](Value u) { return log(1.0 + exp(u)); };
  const auto pullback = [](Value u, Value /*y*/, Value dy) { return dy * sigmoid(u); };
  const Value steady = gradient(custom_gradient(x, softplus, pullback), x);
  const Value plain = gradient(softplus(x), x);

  const auto out = Executor(graph).run({{x, 1000.0}}, {steady, plain});
  std::cout << out[0] << (std::isnan(out[1].item<double>()) ? ", not NaN\n" : "\n");
}

// Output:
// 1, not NaN

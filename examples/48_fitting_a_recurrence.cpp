// Fits a recurrent network by gradient descent. It must learn to give, at each step, the input of
// the step before.

#include <cmath>
#include <iomanip>
#include <iostream>
#include <vector>

#include <sluice/sluice.h>

namespace {

using namespace sluice;

/// Small numbers with no pattern that would help, the same on every run.
Tensor scrambled(const Shape& shape, int salt) {
  Tensor tensor = Tensor::zeros(DType::float64, shape);
  for (double& value : tensor.mutable_values<double>()) {
    ++salt;
    value = 0.5 * std::sin(0.7 * salt * salt);
  }
  return tensor;
}

}  // namespace

int main() {
  constexpr int steps = 12;
  constexpr int batch = 8;
  constexpr int width = 6;
  Graph graph(standard_ops());
  const std::vector<Variable> weights = {Variable(graph, "input", scrambled({1, width}, 1)),
                                         Variable(graph, "memory", scrambled({width, width}, 2)),
                                         Variable(graph, "output", scrambled({width, 1}, 3))};
  Values w;
  for (const Variable& variable : weights) w.push_back(variable.read());

  // The state is the network's memory, and the answer that it should give.
  const auto step = [&](const std::pair<Value, Value>& state, Value x) {
    const Value memory = tanh(matmul(x, w[0]) + matmul(state.first, w[1]));
    return std::pair(std::pair(memory, x), matmul(memory, w[2]) - state.second);
  };
  const std::pair start(graph.constant(Tensor::zeros(DType::float64, {batch, width})),
                        graph.constant(Tensor::zeros(DType::float64, {batch, 1})));
  const Value errors = scan(start, graph.constant(scrambled({steps, batch, 1}, 4)), step).second;
  const Value loss = mean(square(errors));

  const Gradients slopes = gradients({loss}, w);
  Dependencies initializers;
  Dependencies updates;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    initializers.emplace_back(weights[i].initializer());
    updates.emplace_back(weights[i].assign_sub(0.5 * slopes[i]));
  }
  const Node& initialize = group(initializers);
  const Node& train = group(updates);

  const Executor executor(graph);
  executor.run({}, {}, {initialize});
  for (int epoch = 0; epoch <= 60; ++epoch) {
    const auto now = executor.run({}, {loss}, {train})[0].item<double>();
    if (epoch % 20 == 0)
      std::cout << epoch << ": " << std::fixed << std::setprecision(4) << now << '\n';
  }
}

// Output:
// 0: 0.1151
// 20: 0.0005
// 40: 0.0002
// 60: 0.0002

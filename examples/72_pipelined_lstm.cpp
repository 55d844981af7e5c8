// A stacked LSTM with a layer on each task, and its gradient. While one layer works on a time step,
// the layer below is at a later one; on the way back it is the other way round.
//
// Here the tasks share a process. Given FILE LAYERS UNITS BATCH STEPS WINDOW, it writes the graph
// instead, for mpirun.

#include <cmath>
#include <iostream>

#include <sluice/sluice.h>

namespace {

using namespace sluice;

struct Sizes {
  int layers = 2, units = 8, batch = 4, steps = 20;
  int window = 10;  // How many steps a layer may have under way.
};

/// A layer's output and its cell.
using Memory = std::pair<Value, Value>;

Value noise(Graph& graph, const Shape& shape, float scale) {
  Tensor numbers = Tensor::zeros(DType::float32, shape);
  auto count = static_cast<double>(graph.nodes().size());
  for (float& number : numbers.mutable_values<float>()) {
    ++count;
    number = scale * static_cast<float>(std::sin(count * count));
  }
  return graph.constant(numbers);
}

Memory lstm_cell(Value x, const Memory& before, Value weights) {
  const Values gates = split(matmul(concat({x, before.first}, 1), weights), 4, 1);
  const Value cell = sigmoid(gates[0] + 1) * before.second + sigmoid(gates[1]) * tanh(gates[2]);
  return {sigmoid(gates[3]) * tanh(cell), cell};
}

/// Names the loss, and the gradient of each layer's weights: "loss", "slope0", "slope1"...
std::vector<Name> build_lstm(Graph& graph, const Sizes& sizes) {
  const Value inputs = noise(graph, {sizes.steps, sizes.batch, sizes.units}, 1);
  const Value zeros = graph.constant(Tensor::zeros(DType::float32, {sizes.batch, sizes.units}));
  const float scale = 1 / std::sqrt(static_cast<float>(sizes.units));
  Values weights(sizes.layers);
  for (Value& matrix : weights) matrix = noise(graph, {2 * sizes.units, 4 * sizes.units}, scale);

  const auto step = [&](std::vector<Memory> memories, Value x) {
    for (int layer = 0; layer < sizes.layers; ++layer) {
      const DeviceScope on_its_task(graph, layer);
      memories[layer] = lstm_cell(x, memories[layer], weights[layer]);
      x = memories[layer].first;
    }
    const DeviceScope on_the_last_task(graph, sizes.layers - 1);
    return std::pair(memories, sum(square(x)));
  };
  const std::vector start(sizes.layers, Memory(zeros, zeros));
  const Value errors = scan(start, inputs, step, {.parallel_iterations = sizes.window}).second;
  const Value loss = identity(mean(errors), "loss");

  std::vector<Name> names = {loss};
  for (const Value slope : gradients({loss}, weights)) {
    names.emplace_back(identity(slope, "slope" + std::to_string(names.size() - 1)));
  }
  return names;
}

}  // namespace

int main(int argc, char** argv) {
  Graph graph(standard_ops());
  if (argc == 7) {
    const auto number = [&](int index) { return std::stoi(argv[index]); };
    build_lstm(graph, {number(2), number(3), number(4), number(5), number(6)});
    save_graph(graph, argv[1]);
    return 0;
  }
  const std::vector<Name> names = build_lstm(graph, {});
  const std::vector<Tensor> whole = Executor(graph).run({}, names);
  const std::vector<Tensor> in_tasks = Executor(graph, {.partitioned = true}).run({}, names);
  for (std::size_t i = 0; i < names.size(); ++i) {
    std::cout << names[i].text() << ", " << describe(whole[i]) << ": "
              << (identical(whole[i], in_tasks[i]) ? "the same bits" : "different") << '\n';
  }
}

// Output:
// loss, float32[]: the same bits
// slope0, float32[16, 32]: the same bits
// slope1, float32[16, 32]: the same bits

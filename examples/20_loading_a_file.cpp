// Runs a graph that TensorFlow wrote, by the names of its nodes. Start it in the project's folder.

#include <iostream>

#include <sluice/sluice.h>

int main() {
  using namespace sluice;
  const Graph graph = load_graph("tests/conformance/cases/programs/power.v1.pb", standard_ops());
  const Executor executor(graph);
  std::cout << executor.run({{"x", 1.5}, {"n", 3}}, {"out0"})[0] << '\n';

  try {
    executor.run({{"x", 1.5}}, {"out0"});
  } catch (const Error& failure) {
    std::cout << failure.node() << ": " << failure.fix() << '\n';
  }
}

// Output:
// 3.375
// n: feed 'n' with int32[]

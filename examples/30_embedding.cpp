// One plan serves many streams, each with variables of its own, on memory that the program owns.

#include <array>
#include <chrono>
#include <iostream>

#include <sluice/sluice.h>

namespace {

// A filter that moves its level half of the way to the mean of each block of samples.
sluice::Graph make_filter() {
  using namespace sluice;
  Graph graph(standard_ops());
  const Value block = graph.placeholder<float>("block", {8});
  const Variable level(graph, "level", 0.0F);
  const Value next = (level.read() + mean(block)) / 2;
  identity(after({level.assign(next)}, next), "smoothed");
  return graph;
}

}  // namespace

int main() {
  using namespace sluice;
  const Executor executor(make_filter(), {.threads = 1, .max_memory = 1 << 20});
  const PreparedRun filter = executor.prepare({"block"}, {"smoothed"});

  State left;
  executor.run({}, {}, {"level/init"}, {.state = &left});
  State right = left;
  right.set("level", 100.0F);

  const std::array<float, 8> samples = {1, 3, 5, 7, 9, 11, 13, 15};
  for (State* stream : {&left, &right, &left, &right}) {
    const RunOptions options{.state = stream, .timeout = std::chrono::minutes(1)};
    std::cout << filter({Tensor::borrow<float>({8}, samples)}, options)[0] << '\n';
  }
}

// Output:
// 4
// 54
// 6
// 31

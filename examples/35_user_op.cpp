// An op of your own is defined just as the standard ones are: signature, shape rule and kernel.

#include <algorithm>
#include <iostream>

#include <sluice/sluice.h>

int main() {
  using namespace sluice;
  const auto sort = [](KernelCall& call) {
    Tensor x = call.take(0);  // If nothing else needs it, it is sorted without being copied.
    if (x.rank() != 1) throw Error("it takes a vector, not " + describe(x));
    std::ranges::sort(x.mutable_values<int>());
    return x;
  };
  OpRegistry ops = standard_ops();
  ops.add({.name = "Sort",
           .inputs = {"x: int32"},
           .outputs = {"sorted: int32"},
           .shape = [](const Node& node) { return node.input(0).shape(); },
           .kernel = sort});

  Graph graph(ops);
  const Value x = graph.placeholder<int>("x");
  const Value sorted = apply_op("Sort", {x});

  const Executor executor(graph);
  std::cout << executor.run({{x, Tensor::of({3, 1, 2})}}, {sorted})[0] << '\n';
  try {
    executor.run({{x, 7}}, {sorted});
  } catch (const Error& failure) {
    std::cout << failure.what() << '\n';
  }
}

// Output:
// [1, 2, 3]
// node 'Sort' (Sort):
//   it takes a vector, not int32[].

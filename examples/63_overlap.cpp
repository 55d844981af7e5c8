// The iterations of a v1 loop overlap, up to its parallel_iterations, and so do those of a While
// that is lowered. A While that is run as a call finishes each before it starts the next.

#include <iostream>

#include <sluice/sluice.h>

int main() {
  using namespace sluice;
  Graph graph(standard_ops());
  const auto work = [](Value x) {
    const auto goes_on = [](Value v) { return v > 0.1; };
    return while_loop(x, goes_on, [](Value v) { return sin(v); }, {.parallel_iterations = 1});
  };
  const Value starts = graph.constant(Tensor::zeros(DType::float64, {16})) + 1.0;
  const Value results = map(starts, work, {.parallel_iterations = 4});

  const Comparison comparison = compare({.graph = graph, .fetches = {results}});
  for (const Comparison::Column& column : comparison.columns) {
    std::cout << column.title << ": " << column.most_in_flight << " at once\n";
  }
}

// Output:
// v1: 4 at once
// functional lowered: 4 at once
// functional strict: 1 at once

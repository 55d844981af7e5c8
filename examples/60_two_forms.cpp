// One loop in the v1 form, raised to the functional form, and the gradient of each.

#include <iostream>

#include <sluice/sluice.h>

int main() {
  using namespace sluice;
  Graph v1_graph(standard_ops());
  const Value x = v1_graph.placeholder<double>("x", Shape{});
  const auto goes_on = [](Value p) { return p < 100.0; };
  identity(while_loop(x, goes_on, [&](Value p) { return p * x; }, {.name = "grow"}), "y");
  const Graph functional = to_functional(v1_graph);
  std::cout << list_nodes(v1_graph) << '\n' << list_nodes(functional) << '\n';

  const Comparison comparison = compare(
      {.graph = v1_graph, .feeds = {{"x", 3.0}}, .fetches = {"y"}, .of = "y", .wrt = {"x"}});
  for (const Comparison::Column& column : comparison.columns) {
    std::cout << column.title << ": " << column.frames << " frames, " << column.iterations
              << " iterations, " << column.stored_values << " values stored\n";
  }
  std::cout << comparison.disagreement.value_or("they agree") << '\n';
}

// Output:

// A v1 loop is pruned variable by variable, effects included. A While runs all of its effects,
// whichever of its results is fetched.

#include <iostream>

#include <sluice/sluice.h>

int main() {
  using namespace sluice;
  for (const Form form : {Form::v1, Form::functional}) {
    Graph graph(standard_ops());
    const Variable writes(graph, "writes", 0);
    const auto goes_on = [](Value i, Value /*logged*/) { return i < 5; };
    const auto step = [&](Value i, Value logged) {
      return std::tuple(i + 1, after({writes.assign_add(1)}, logged));
    };
    const std::tuple start(graph.constant(0), graph.constant(0));
    const auto [count, logged] = while_loop(start, goes_on, step, {.form = form});

    const Executor executor(graph);
    std::cout << (form == Form::v1 ? "v1:" : "functional:");
    for (const Value fetch : {count, logged}) {
      executor.run({}, {}, {writes.initializer()});
      executor.run({}, {fetch});
      std::cout << ' ' << executor.state().get("writes");
    }
    std::cout << '\n';
  }
}

// Output:
// v1: 0 5
// functional: 5 5

// A v1 loop is pruned variable by variable, effects included. Raising makes them the effects of the
// whole body, so the While runs them whichever of its results is fetched.

#include <iostream>

#include <sluice/sluice.h>

int main() {
  using namespace sluice;
  Graph graph(standard_ops());
  const Variable writes(graph, "writes", 0);
  const auto goes_on = [](Value i, Value /*logged*/) { return i < 5; };
  const auto step = [&](Value i, Value logged) {
    return std::tuple(i + 1, after({writes.assign_add(1)}, logged));
  };
  const std::tuple start(graph.constant(0), graph.constant(0));
  const auto [count, logged] = while_loop(start, goes_on, step);
  identity(count, "count");
  identity(logged, "logged");

  const auto fetch_the_count = [](const char* title, const Graph& form, Calls calls) {
    const Executor executor(form, {.calls = calls});
    executor.run({}, {}, {"writes/init"});
    executor.run({}, {"count"});
    std::cout << title << ": " << executor.state().get("writes") << " writes\n";
  };
  fetch_the_count("v1", graph, Calls::inlined);
  fetch_the_count("functional lowered", to_functional(graph), Calls::inlined);
  fetch_the_count("functional strict", to_functional(graph), Calls::strict);
}

// Output:
// v1: 0 writes
// functional lowered: 5 writes
// functional strict: 5 writes

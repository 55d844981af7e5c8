// Serves two streams from one signature of a SavedModel, and then freezes and differentiates
// another. Start it in the project's folder.

#include <iostream>

#include <sluice/sluice.h>

int main() {
  using namespace sluice;
  const Session adder("tests/formats/models/tf2", standard_ops(), {.signature = "add"});
  const Executor executor(adder.graph());
  const PreparedRun add = executor.prepare({adder.input("x")}, {adder.output("sum")});

  State left;
  adder.initialise(executor, {.state = &left});
  State right = left;  // A copy shares its tensors until it changes them.
  add({1.0f}, {.state = &left});
  std::cout << add({1.0f}, {.state = &left})[0] << '\n';   // 102
  std::cout << add({5.0f}, {.state = &right})[0] << '\n';  // 105

  // These graphs hold the weights as constants, and so need no State.
  const Session session("tests/formats/models/tf2", standard_ops());
  const std::vector<Feed> feeds = {{session.input("x"), 1.0f}, {session.input("n"), 3}};
  const Graph frozen = session.freeze();
  std::cout << Executor(frozen).run(feeds, {session.output("y")})[0] << '\n';  // 8.5
  const Graph slopes = session.differentiate("y", {"x"}).graph;
  std::cout << Executor(slopes).run(feeds, {"grad/x"})[0] << '\n';  // 8
}

// Output:
// 102
// 105
// 8.5
// 8

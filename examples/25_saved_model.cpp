// Serves two streams from one SavedModel, and freezes another of its signatures. Start it in the
// project's folder.

#include <iostream>

#include <sluice/sluice.h>

int main() {
  using namespace sluice;
  const Model model = load_model("tests/formats/models/tf2", standard_ops());
  const Executor executor(model.graph());
  const PreparedRun add = executor.prepare({model.input("x", "add")}, {model.output("sum", "add")});

  State left = model.variables();  // A copy shares its tensors until it changes them.
  State right = model.variables();
  add({1.0f}, {.state = &left});
  std::cout << add({1.0f}, {.state = &left})[0] << '\n';   // 102
  std::cout << add({5.0f}, {.state = &right})[0] << '\n';  // 105

  // This graph holds the weights as constants, and so needs no State.
  const Graph frozen = freeze(model.graph(), model.variables(), {model.output("y")});
  const std::vector<Feed> feeds = {{model.input("x"), 1.0f}, {model.input("n"), 3}};
  std::cout << Executor(frozen).run(feeds, {model.output("y")})[0] << '\n';
}

// Output:
// 102
// 105
// 8.5

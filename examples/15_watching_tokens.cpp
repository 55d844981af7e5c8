// An observer is told of every node that fires, with the iteration that it fires in.

#include <iostream>

#include <sluice/sluice.h>

namespace {

struct Printer : sluice::Observer {
  void node_fired(const sluice::Firing& firing) override {
    if (firing.node.name() != "while/doubled") return;
    std::cout << to_string(firing.tag) << ": "
              << (firing.is_dead ? "dead" : to_string(firing.outputs[0])) << '\n';
  }
};

}  // namespace

int main() {
  using namespace sluice;
  Graph graph(standard_ops());
  const auto goes_on = [](Value x) { return x < 5; };
  const auto step = [](Value x) { return identity(x * 2, "doubled"); };
  const Value result = while_loop(graph.constant(1), goes_on, step);

  Printer printer;
  Executor(graph).run({}, {result}, {}, {.observer = &printer});
}

// Output:
// frame 'while' iteration 0: 2
// frame 'while' iteration 1: 4
// frame 'while' iteration 2: 8
// frame 'while' iteration 3: dead

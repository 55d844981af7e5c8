// The loop of the first example, wired from the v1 primitives. Each variable goes round this way:
//
//     Enter --> Merge --> Switch --false--> Exit
//                 ^         | true
//                 |         v
//       NextIteration <-- body

#include <iostream>

#include <sluice/sluice.h>

int main() {
  using namespace sluice;
  Graph graph(standard_ops());
  const Value x = graph.placeholder<double>("x");

  // A variable enters the first iteration, and a loop constant enters them all.
  const Value n = v1::header(v1::enter(graph.constant(0), "grow"));
  const Value p = v1::header(v1::enter(graph.constant(1.0), "grow"));
  const Value factor = v1::enter(x, "grow", {.is_constant = true});

  // A constant has no input to put it in the frame, so it waits for a node that is there.
  const Value goes_on = v1::loop_cond(p < v1::constant(100.0, p));
  const auto [last_n, next_n] = v1::switch_on(n, goes_on);
  const auto [last_p, next_p] = v1::switch_on(p, goes_on);

  // In the last iteration the body gets dead tokens, and a dead token opens no further iteration.
  v1::next_iteration(n, next_n + v1::constant(1, identity(next_n)));
  v1::next_iteration(p, next_p * factor);
  const Value steps = v1::exit(last_n);
  const Value power = v1::exit(last_p);

  const auto out = Executor(graph).run({{x, 3.0}}, {steps, power});
  std::cout << out[0] << ' ' << out[1] << '\n';
}

// Output:
// 5 243

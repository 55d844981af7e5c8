// Loops and branches nest freely, and the same lambdas build either form of control flow.

#include <iostream>

#include <sluice/sluice.h>

namespace {

using sluice::Form;
using sluice::Value;

// The steps that the Collatz sequence takes from `start` to 1.
Value collatz_steps(Value start, Form form) {
  // n = start; steps = 0; while (n > 1) { n = n % 2 == 0 ? n / 2 : 3 * n + 1; steps += 1; }
  const auto condition = [](Value n, Value /*steps*/) { return n > 1; };
  const auto body = [&](Value n, Value steps) {
    const auto if_even = [&] { return n / 2; };
    const auto if_odd = [&] { return 3 * n + 1; };
    const Value next = cond(equal(n % 2, 0), if_even, if_odd, {.form = form});
    return std::tuple(next, steps + 1);
  };
  const std::tuple first(start, start.graph().constant(0));
  const auto [n, steps] = while_loop(first, condition, body, {.name = "collatz", .form = form});
  return steps;
}

}  // namespace

int main() {
  using namespace sluice;
  for (const Form form : {Form::v1, Form::functional}) {
    Graph graph(standard_ops());
    const Value starts = graph.placeholder<int>("starts", {-1});

    const auto count = [&](Value start) { return collatz_steps(start, form); };
    const Value steps = map(starts, count, {.form = form});

    const auto add = [](Value so_far, Value x) { return std::pair(so_far + x, so_far + x); };
    const auto [total, running] = scan(graph.constant(0), steps, add, {.form = form});

    const auto out =
        Executor(graph).run({{starts, Tensor::of({1, 6, 27})}}, {steps, running, total});
    std::cout << out[0] << ' ' << out[1] << ' ' << out[2] << '\n';
  }
}

// Output:
// [0, 8, 111] [0, 8, 119] 119
// [0, 8, 111] [0, 8, 119] 119

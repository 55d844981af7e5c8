// A branch has two results, of which the second cannot be computed. Only a strict call, which
// computes every result, notices when just the first is fetched.

#include <iostream>

#include <sluice/sluice.h>

int main() {
  using namespace sluice;
  Graph graph(standard_ops());
  const Value n = graph.placeholder<int>("n", Shape{});
  const auto small = [&] { return std::tuple(n + 1, 100 / n); };
  const auto large = [&] { return std::tuple(n, n); };
  const auto [next, share] = cond(n < 10, small, large, {.form = Form::functional});

  const auto attempt = [&](const char* title, const Graph& form, Calls calls) {
    std::cout << title << ": ";
    try {
      std::cout << Executor(form, {.calls = calls}).run({{n, 0}}, {"next"})[0] << '\n';
    } catch (const Error& failure) {
      std::cout << failure.op() << " fails\n";
    }
  };
  identity(next, "next");
  attempt("v1", to_v1(graph, {"next"}), Calls::inlined);
  attempt("functional lowered", graph, Calls::inlined);
  attempt("functional strict", graph, Calls::strict);
}

// Output:
// v1: 1
// functional lowered: 1
// functional strict: FloorDiv fails

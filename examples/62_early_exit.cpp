// Each Exit of a v1 loop sends its value as soon as it has one. A While that is run as a call gives
// all its results together.

#include <iostream>

#include <sluice/sluice.h>

namespace {

/// Tells whether the loop still had work to do when the node "report" got the count.
class Order : public sluice::Observer {
 public:
  void node_fired(const sluice::Firing& firing) override {
    if (firing.node.op() == "Sin" && !firing.is_dead) was_early = has_reported_;
    if (firing.node.name() == "report") has_reported_ = true;
  }

  bool was_early = false;

 private:
  bool has_reported_ = false;
};

}  // namespace

int main() {
  using namespace sluice;
  Graph graph(standard_ops());
  const auto work = [](Value y) {
    return while_loop(
        y, [](Value v) { return v > 0.1; }, [](Value v) { return sin(v); });
  };
  const auto goes_on = [](Value i, Value /*y*/) { return i < 8; };
  const auto step = [&](Value i, Value y) { return std::tuple(i + 1, work(y + 1.0)); };
  const auto [count, y] =
      while_loop(std::tuple(graph.constant(0), graph.constant(0.0)), goes_on, step);
  const std::vector<Name> fetches = {identity(count, "report"), y};

  const auto when = [&](const Graph& form, Calls calls) {
    Order order;
    Executor(form, {.threads = 1, .calls = calls}).run({}, fetches, {}, {.observer = &order});
    return order.was_early ? "before the work is done\n" : "after the work is done\n";
  };
  const Graph functional = to_functional(graph);
  std::cout << "v1: " << when(graph, Calls::inlined);
  std::cout << "functional lowered: " << when(functional, Calls::inlined);
  std::cout << "functional strict: " << when(functional, Calls::strict);
}

// Output:
// v1: before the work is done
// functional lowered: before the work is done
// functional strict: after the work is done

#pragma once

/// Means to see, and to hold up, what an executor does.

#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <functional>
#include <mutex>

#include <sluice/registry.h>

#include "ways.h"

namespace sluice::testing {

/// How many random programs to try. A longer search can set SLUICE_TEST_PROGRAMS.
inline int program_count(int usual) {
  const char* const asked = std::getenv("SLUICE_TEST_PROGRAMS");  // NOLINT(concurrency-mt-unsafe)
  return asked != nullptr ? std::stoi(asked) : usual;
}

/// An empty graph that may use the standard ops and tap(), which calls `listener` with its input.
inline Graph new_graph(const std::function<void(int)>& listener = [](int /*value*/) {}) {
  static const OpRegistry standard = standard_ops();
  OpRegistry ops = standard;
  ops.add({.name = "Tap",
           .inputs = {"x: int32"},
           .outputs = {"y: int32"},
           .stateful = true,
           .shape = [](const Node& /*node*/) { return Shape{}; },
           .kernel =
               [listener](KernelCall& call) {
                 listener(call.input(0).item<int>());
                 return call.take(0);
               }});
  return Graph(ops);
}

inline Value tap(Value x) {
  return x.graph().add({.op = "Tap", .inputs = {x}, .name = "tap"}).output();
}

/// Builds `for (i = 0; i < trips; ++i) state = step(i, state);`
inline Value repeat(const Operand& trips, Value state,
                    const std::function<Value(Value, Value)>& step,
                    const LoopOptions& options = {}) {
  return std::get<1>(while_loop(
      std::tuple{state.graph().constant(0), state},
      [&](Value i, Value /*now*/) { return i < trips; },
      [&](Value i, Value now) {
        return std::tuple{i + 1, step(i, now)};
      },
      options));
}

/// The sum of tap(i), for i below `trips`. No tap needs another.
inline Value sum_of_taps(Graph& graph, const Operand& trips, const LoopOptions& options = {}) {
  return repeat(
      trips, graph.constant(0), [](Value i, Value total) { return total + tap(i); }, options);
}

/// Holds up the first threads to come until there are enough of them, which proves that they
/// overlap. It throws if they never come, so that the test fails and does not hang.
class Meeting {
 public:
  explicit Meeting(int quorum) : missing_(quorum) {}

  void attend() {
    std::unique_lock lock(mutex_);
    --missing_;
    complete_.notify_all();
    if (!complete_.wait_for(lock, std::chrono::minutes(1), [&] { return missing_ <= 0; })) {
      throw Error("too few threads came to the meeting");
    }
  }

 private:
  std::mutex mutex_;
  std::condition_variable complete_;
  int missing_;
};

}  // namespace sluice::testing

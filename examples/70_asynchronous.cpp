// A server's view of a run: it does not block, its ops can wait for I/O, and it can be cancelled.
// All of this happens on one thread.

#include <algorithm>
#include <chrono>
#include <iostream>

#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <sluice/asio.h>
#include <sluice/control_flow.h>

namespace {

namespace asio = boost::asio;
using namespace sluice;
using namespace std::chrono_literals;

int waiting = 0;
int most_waiting = 0;

/// Stands for a request to another server, which answers after as many milliseconds as it is asked.
asio::awaitable<Tensor> look_up(std::vector<Tensor> inputs) {
  const int key = inputs[0].item<int>();
  asio::steady_timer timer(co_await asio::this_coro::executor, key * 1ms);
  most_waiting = std::max(most_waiting, ++waiting);
  co_await timer.async_wait(asio::use_awaitable);
  --waiting;
  co_return key * 10;
}

PreparedRun prepare_lookups(asio::io_context& io) {
  OpRegistry ops = standard_ops();
  ops.add({.name = "LookUp",
           .inputs = {"key: int32"},
           .outputs = {"value: int32"},
           .stateful = true,
           .kernel = coroutine_kernel(io.get_executor(), look_up)});
  Graph graph(ops);
  const Value keys = graph.placeholder<int>("keys");
  const auto step = [](Value key) { return apply_op("LookUp", {key}); };
  const Value values = map(keys, step, {.parallel_iterations = 4});
  return Executor(graph, {.threads = 1}).prepare({keys}, {values});
}

asio::awaitable<void> serve(PreparedRun lookups, std::vector<Tensor> feeds, RunOptions options) {
  const asio::any_io_executor here = co_await asio::this_coro::executor;
  try {
    const auto values = co_await async_run(here, lookups, feeds, options, asio::use_awaitable);
    std::cout << values[0] << ", with " << most_waiting << " waits at once\n";
  } catch (const Error& failure) {
    std::cout << failure.problem() << '\n';
  }
}

}  // namespace

int main() {
  asio::io_context io;
  const PreparedRun lookups = prepare_lookups(io);
  asio::co_spawn(io, serve(lookups, {Tensor::of({8, 7, 6, 5, 4, 3, 2, 1})}, {}), asio::detached);
  io.run();

  // This would wait for an hour. Its timer is cancelled when the run ends, so io.run() returns.
  asio::co_spawn(io, serve(lookups, {Tensor::of({3'600'000})}, {.timeout = 10ms}), asio::detached);
  io.restart();
  io.run();
}

// Output:
// [80, 70, 60, 50, 40, 30, 20, 10], with 4 waits at once
// the run timed out

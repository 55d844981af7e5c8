/// A program written for Sluice 0.1 uses standalone Asio with no macro, even if Boost.Asio is
/// installed too and <sluice/asio.h> is included first.

// clang-format off
#include <sluice/asio.h>
#include <sluice/ops.h>
#include <asio/io_context.hpp>
#include <asio/use_future.hpp>
// clang-format on

int main() {
  using namespace sluice;
  asio::io_context io;
  const auto twice = [](std::vector<Tensor> inputs) -> asio::awaitable<Tensor> {
    co_return 2 * inputs[0].item<int>();
  };
  OpRegistry ops;
  ops.add({.name = "Twice",
           .inputs = {"x: int32"},
           .outputs = {"y: int32"},
           .kernel = coroutine_kernel(io.get_executor(), twice)});
  Graph graph(ops);
  const Value x = graph.placeholder<int>("x");
  const Value y = apply_op("Twice", {x});
  const PreparedRun run = Executor(graph, {.threads = 1}).prepare({x}, {y});
  auto results = async_run(io.get_executor(), run, {Tensor(21)}, {}, asio::use_future);
  io.run();
  return results.get().at(0).item<int>() == 42 ? 0 : 1;
}

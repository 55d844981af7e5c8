/// The gradient of lookups in a loop, against the number of rows in the table and of lookups.

#include <cstdint>

#include <benchmark/benchmark.h>

#include <sluice/control_flow.h>
#include <sluice/registry.h>
#include <sluice/sparse.h>

namespace sluice {
namespace {

constexpr std::int64_t row_width = 16;

/// Sums a function of rows from all over the table, one in each iteration.
Value loss_of_lookups(const Variable& table, int rows, int lookups, Form form) {
  Graph& graph = table.handle().graph();
  const auto goes_on = [&](Value i, Value /*total*/) { return i < lookups; };
  const auto step = [&](Value i, Value total) {
    return std::tuple(i + 1, total + sum(square(gather(table, i * 9973 % rows) - 1)));
  };
  const std::tuple start(graph.constant(0), graph.constant(0.0f));
  return std::get<1>(while_loop(start, goes_on, step, {.form = form}));
}

/// Times a whole step of training: the loop, its gradient, and the update of the table.
void time_steps(benchmark::State& state, Form form, bool is_sparse) {
  const auto rows = static_cast<int>(state.range(0));
  Graph graph(standard_ops());
  const Variable table(graph, "table", Tensor::zeros(DType::float32, {rows, row_width}));
  const Value loss = 1e-6 * loss_of_lookups(table, rows, static_cast<int>(state.range(1)), form);
  const Node& update = is_sparse ? scatter_sub(table, sparse_gradient(loss, table.handle()))
                                 : table.assign_sub(gradient(loss, table.handle()));
  const Executor executor(graph, {.threads = 1});
  executor.run({}, {}, {table.initializer()});
  const PreparedRun train = executor.prepare({}, {}, {update});
  train({});  // The first write copies the initial value, which the graph shares.
  while (state.KeepRunning()) train({});
}

void sparse_step(benchmark::State& state, Form form) { time_steps(state, form, true); }
void dense_step(benchmark::State& state, Form form) { time_steps(state, form, false); }

void with_small_table(benchmark::internal::Benchmark* run) {
  run->ArgNames({"rows", "lookups"})->Unit(benchmark::kMicrosecond)->Args({1'000, 100});
}
void with_every_size(benchmark::internal::Benchmark* run) {
  run->Apply(with_small_table)->Args({1'000'000, 100})->Args({1'000'000, 10'000});
}

BENCHMARK_CAPTURE(sparse_step, v1, Form::v1)->Apply(with_every_size);
BENCHMARK_CAPTURE(sparse_step, functional, Form::functional)->Apply(with_every_size);
BENCHMARK_CAPTURE(dense_step, v1, Form::v1)->Apply(with_small_table)->Args({1'000'000, 100});

}  // namespace
}  // namespace sluice

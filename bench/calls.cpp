/// Warm calls of small models, to which package.py compares the same calls from Python.

#include <benchmark/benchmark.h>

#include <sluice/registry.h>
#include <sluice/session.h>

namespace sluice {
namespace {

void call(benchmark::State& state, const char* path, const std::vector<Feed>& feeds,
          const char* fetch) {
  const Session session(path, standard_ops());
  std::vector<Name> names;
  std::vector<Tensor> values;
  for (const auto& [name, value] : feeds) {
    names.emplace_back(session.input(name.text()));
    values.push_back(value);
  }
  const Executor executor(session.graph());
  session.initialise(executor);
  const PreparedRun run = executor.prepare(names, {session.output(fetch)});
  for ([[maybe_unused]] const auto _ : state) benchmark::DoNotOptimize(run(values));
}

BENCHMARK_CAPTURE(call, power, "tests/conformance/cases/programs/power.v1.pb",
                  {{"x", 1.5}, {"n", 3}}, "out0");
BENCHMARK_CAPTURE(call, dense, "tests/formats/models/keras",
                  {{"x", Tensor::zeros(DType::float32, {100, 2})}}, "output_0");

}  // namespace
}  // namespace sluice

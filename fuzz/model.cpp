/// Whatever loads as a model can be described, frozen, converted, differentiated, written, and run
/// within limits.

#include <algorithm>

#include <sluice/sluice.h>

#include "fuzzer.h"
#include "message_mutator.h"
#include "samples.h"

namespace sluice::fuzz {
namespace {

void run_each_output(const Graph& graph, const Summary& summary, std::size_t variety) {
  const Executor executor(graph,
                          {.threads = 1,
                           .schedule = variety % 2 == 0 ? Schedule::sequential : Schedule::dataflow,
                           .calls = variety / 2 % 2 == 0 ? Calls::inlined : Calls::strict,
                           .max_memory = max_memory});
  const RunOptions limits{.deadline =
                              std::chrono::steady_clock::now() + std::chrono::milliseconds(100)};
  for (const Node* node : summary.initialisers) {
    succeeds([&] { executor.run({}, {}, {*node}, limits); });
  }
  constexpr std::size_t most_outputs = 8;
  for (std::size_t i = 0; i < std::min(summary.outputs.size(), most_outputs); ++i) {
    const Value output = summary.outputs[(variety + i) % summary.outputs.size()];
    succeeds([&] {
      std::vector<Feed> feeds;
      for (const Value input : missing_feeds(graph, {}, {output})) {
        feeds.push_back({input, sample_for(input)});
      }
      to_string(executor.run(feeds, {output}, {}, limits)[0], 10);
    });
  }
}

void freeze_samples(const Model& model, const Summary& summary) {
  State state;
  for (const Value variable : summary.variables) {
    const ValueType type = declared_type(variable);
    const auto& name = variable.node().attr<std::string>("shared_name");
    state.set(name.empty() ? variable.node().name() : name, Tensor::zeros(type.dtype, {2}));
  }
  succeeds([&] { model.checkpoint(state); });
  encode_graph(freeze(model.graph(), state, {summary.outputs.begin(), summary.outputs.end()}));
}

/// The graph in either form, or with the gradients of an output. One of these is enough for each
/// input, since they are slow.
Graph transformed(const Graph& graph, const Summary& summary, std::size_t variety) {
  if (variety % 3 == 0) return to_v1(graph);
  if (variety % 3 == 1 || summary.outputs.empty()) return to_functional(graph);
  Graph copy = graph;
  std::vector<Value> sources;
  for (const Value input : summary.inputs) {
    if (is_floating(input.dtype())) sources.push_back(copy.value(input.name()));
  }
  gradients({copy.value(summary.outputs.back().name())}, sources);
  return copy;
}

}  // namespace

void try_input(std::string_view bytes) {
  const Model model = decode_model(bytes, fuzzed_ops(), {.max_memory = max_memory});
  const Summary summary = summarize(model.graph());
  succeeds([&] { list_nodes(model.graph()); });
  succeeds([&] { encode_graph(model.graph()); });
  if (!summary.variables.empty()) succeeds([&] { freeze_samples(model, summary); });
  run_each_output(model.graph(), summary, bytes.size());

  const Graph other = transformed(model.graph(), summary, bytes.size());
  succeeds([&] { encode_graph(other); });
  run_each_output(other, summarize(other), bytes.size());
}

}  // namespace sluice::fuzz

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t max_size, unsigned seed) {
  static const std::vector<std::string> op_names = sluice::fuzz::fuzzed_ops().names();
  return sluice::fuzz::MessageMutator(op_names, seed).mutate(data, size, max_size);
}

/// A graph that loads can be run, converted and differentiated; what is written can be read back;
/// and a graph without effects gives one result in both schedules and both forms.
///
/// An input is a listing. Its value "y" is fetched, after its node "init" has run, if it has one.
/// To be quick, each input gets just one of the checks, chosen by its hash.

#include <algorithm>
#include <cmath>
#include <iostream>
#include <optional>

#include <sluice/sluice.h>

#include "fuzzer.h"
#include "graph_mutator.h"
#include "samples.h"

namespace sluice::fuzz {
namespace {

/// Many mutants loop for ever.
constexpr std::chrono::milliseconds time_limit(2);

/// Tells whether a listing mentions an op whose results may depend on the order of a run.
bool has_effects(std::string_view listing) {
  static const std::vector<std::string> stateful = [] {
    std::vector<std::string> names = fuzzed_ops().names();
    std::erase_if(names, [](const std::string& name) {
      const OpDef& op = *fuzzed_ops().find(name);
      return !op.stateful || !op.kernel;
    });
    return names;
  }();
  return std::any_of(stateful.begin(), stateful.end(), [&](const std::string& name) {
    return listing.find(name) != std::string_view::npos;
  });
}

/// An input, and the run that it asks for.
struct Subject {
  Graph graph;
  bool is_pure;
  /// For the choices that a check has.
  std::size_t variety;
  std::vector<Feed> feeds = {};
  std::vector<Name> fetches = {result_name};

  bool next_choice() { return std::exchange(variety, variety / 2) % 2 == 0; }
};

std::vector<Feed> feeds_for(const Graph& graph, bool are_zeros) {
  std::vector<Feed> feeds;
  for (const Node* node : graph.nodes()) {
    if (node->op() != "Placeholder" && node->attrs().find(fed_attr) == nullptr) continue;
    const Tensor sample = sample_for(node->output());
    const bool is_zero = are_zeros && !is_floating(sample.dtype());
    feeds.push_back({*node, is_zero ? Tensor::zeros(sample.dtype(), sample.shape()) : sample});
  }
  return feeds;
}

/// The fetched tensors, or nothing if the run fails. Throws Error if it reaches a limit.
std::optional<std::vector<Tensor>> outcome_of(const Graph& graph, const Subject& subject,
                                              Schedule schedule, Calls calls = Calls::inlined) {
  const Executor executor(
      graph, {.threads = 1, .schedule = schedule, .calls = calls, .max_memory = max_memory});
  std::vector<Name> names;
  std::vector<Tensor> values;
  for (const Feed& feed : subject.feeds) {
    names.push_back(feed.name);
    values.push_back(feed.value);
  }
  try {
    if (graph.find("init") != nullptr) {
      executor.prepare({}, {}, {"init"})({}, {.timeout = time_limit});
    }
    return executor.prepare(names, subject.fetches)(std::move(values), {.timeout = time_limit});
  } catch (const Error& failure) {
    if (failure.kind() != Error::Kind::invalid) throw;
    return std::nullopt;
  }
}

/// A NaN's sign and payload depend on the order of the operands, which a compiler may choose.
bool same_but_for_nans(const Tensor& a, const Tensor& b) {
  if (a.dtype() != b.dtype() || a.shape() != b.shape()) return false;
  if (a.dtype() == DType::variant || a.dtype() == DType::resource || identical(a, b)) return true;
  return to_string(a, unabridged).find("nan") != std::string::npos &&
         to_string(b, unabridged).find("nan") != std::string::npos;
}

void require_readable(const Graph& graph) {
  const std::string bytes = encode_graph(graph);
  try {
    decode_graph(bytes, fuzzed_ops(), {.max_memory = 64 * max_memory});
  } catch (const Error& failure) {
    throw std::logic_error(std::string("what was written cannot be read: ") + failure.what());
  }
}

Graph converted(Subject& subject) {
  std::vector<Name> keep;
  if (subject.next_choice()) {
    keep = subject.fetches;
    for (const Feed& feed : subject.feeds) keep.push_back(feed.name);
  }
  // Most mutants of a listing are in one form, and the other conversion has little to do.
  const auto nodes = subject.graph.nodes();
  const bool has_v1 = std::any_of(nodes.begin(), nodes.end(),
                                  [](const Node* node) { return node->op().ends_with("Switch"); });
  const bool raises = has_v1 != (subject.next_choice() && subject.next_choice());
  return raises ? to_functional(subject.graph, keep) : to_v1(subject.graph, keep);
}

/// Adds the gradients of the float feeds and the variables, and has the run fetch those.
void differentiate(Subject& subject) {
  std::vector<Value> sources;
  for (const Feed& feed : subject.feeds) {
    if (is_floating(feed.value.dtype())) sources.push_back(subject.graph.value(feed.name.text()));
  }
  for (const Node* node : subject.graph.nodes()) {
    if (node->op() == "VarHandleOp" || node->op() == "VariableV2")
      sources.push_back(node->output());
  }
  static const GradientRules rules = standard_gradient_rules();
  const Gradients slopes = gradients(
      {subject.graph.value(subject.fetches.at(0).text())}, sources,
      {.unconnected = Unconnected::zeros, .use_optionals = subject.next_choice(), .rules = &rules});
  if (!slopes.empty()) subject.fetches.assign(slopes.begin(), slopes.end());
}

// The checks.

void run_once(Subject& subject) {
  const Schedule schedule = subject.next_choice() ? Schedule::sequential : Schedule::dataflow;
  outcome_of(subject.graph, subject, schedule,
             subject.next_choice() ? Calls::inlined : Calls::strict);
}

void compare_schedules(Subject& subject) {
  if (!subject.is_pure) return run_once(subject);
  const auto first = outcome_of(subject.graph, subject, Schedule::sequential);
  const auto second = outcome_of(subject.graph, subject, Schedule::dataflow);
  require(first.has_value() == second.has_value(), "a run fails in both schedules or in neither");
  require(!first || same_but_for_nans(first->at(0), second->at(0)), "the schedules agree");
}

void write_conversion(Subject& subject) { require_readable(converted(subject)); }

void compare_forms(Subject& subject) {
  const Graph other = converted(subject);
  const auto after = outcome_of(other, subject, Schedule::dataflow);
  if (!subject.is_pure || !after) return;
  const auto before = outcome_of(subject.graph, subject, Schedule::dataflow);
  require(!before || same_but_for_nans(before->at(0), after->at(0)), "the forms agree");
}

void write_gradient(Subject& subject) {
  differentiate(subject);
  require_readable(subject.graph);
}

void run_gradient(Subject& subject) {
  differentiate(subject);
  run_once(subject);
}

void differentiate_twice(Subject& subject) {
  differentiate(subject);
  differentiate(subject);
}

/// A check's share of the inputs is smaller the more it costs.
void check(Subject& subject, std::size_t lot) {
  constexpr std::array<std::pair<void (*)(Subject&), std::size_t>, 7> shares = {{
      {run_once, 16},
      {compare_schedules, 16},
      {write_conversion, 12},
      {compare_forms, 8},
      {write_gradient, 6},
      {run_gradient, 5},
      {differentiate_twice, 1},
  }};
  for (;;) {
    for (const auto& [action, share] : shares) {
      if (lot < share) return action(subject);
      lot -= share;
    }
  }
}

/// Applies an edit to the graph in `input`, and puts the result in `output` if it fits.
template <class Edit>
std::size_t edited(std::span<const std::uint8_t> input, std::span<std::uint8_t> output,
                   unsigned seed, Edit edit) {
  static const Signatures signatures(fuzzed_ops());
  EditableGraph graph = parse_editable(std::string(input.begin(), input.end()));
  GraphMutator mutator(graph, signatures, seed);
  edit(mutator);
  const std::string text = to_listing(graph);
  if (text.size() > output.size()) return 0;
  std::copy(text.begin(), text.end(), output.begin());
  return text.size();
}

}  // namespace

void try_input(std::string_view bytes) {
  std::cerr.setstate(std::ios::failbit);  // The library warns of many mutants.
  const std::size_t hash = std::hash<std::string_view>()(bytes);
  Subject subject{decode_graph(bytes, fuzzed_ops(), {.max_memory = max_memory}),
                  !has_effects(bytes), hash / 256};
  // A mutant that misuses a recent op is taken for an older listing, in which that op is unknown.
  if (subject.graph.ops().find("Einsum") == nullptr) return;
  subject.feeds = feeds_for(subject.graph, subject.next_choice() && subject.next_choice());
  check(subject, hash % 256);
}

}  // namespace sluice::fuzz

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t max_size, unsigned seed) {
  return sluice::fuzz::edited({data, size}, {data, max_size}, seed,
                              [](auto& mutator) { mutator.mutate(); });
}

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" std::size_t LLVMFuzzerCustomCrossOver(const std::uint8_t* data, std::size_t size,
                                                 const std::uint8_t* other, std::size_t other_size,
                                                 std::uint8_t* out, std::size_t max_size,
                                                 unsigned seed) {
  // libFuzzer crosses over half the time, but each crossover makes an input larger and slower.
  if (seed % 16 != 0) return 0;
  return sluice::fuzz::edited({data, size}, {out, max_size}, seed, [&](auto& mutator) {
    mutator.splice(sluice::fuzz::parse_editable(std::string(other, other + other_size)));
  });
}

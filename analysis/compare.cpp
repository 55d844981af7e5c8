#include <algorithm>
#include <chrono>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>
#include <set>

#include <sluice/compare.h>
#include <sluice/convert.h>
#include <sluice/gradients.h>
#include <sluice/observer.h>
#include <sluice/summary.h>

#include "analysis/comparing.h"
#include "analysis/coverage.h"
#include "core/graph/names.h"
#include "core/graph/variable_nodes.h"
#include "core/support/errors.h"
#include "core/values/dispatch.h"
#include "core/values/storage.h"

namespace sluice {
namespace {

using Column = Comparison::Column;

/// What the names of the gradients' nodes start with.
constexpr const char* gradient_prefix = "compared_gradient";

class TokenCounter : public Coverage {
 public:
  explicit TokenCounter(Column& column) : Coverage(gradient_prefix), column_(column) {}

  void iteration_began(const Tag& tag) override {
    ++column_.iterations;
    if (tag.back().iteration == 0) ++column_.frames;
    column_.most_in_flight = std::max(column_.most_in_flight, ++in_flight_[frame_instance(tag)]);
  }

  void iteration_ended(const Tag& tag) override {
    const auto open = in_flight_.find(frame_instance(tag));
    if (--open->second == 0) in_flight_.erase(open);
  }

  void node_fired(const Firing& firing) override {
    Coverage::node_fired(firing);
    ++(firing.is_dead ? column_.dead_tokens : column_.live_tokens);
    const std::string& op = firing.node.op();
    const bool stores =
        op == "TensorListPushBack" || op == "StackPushV2" || op == "OptionalFromValue";
    if (stores && !firing.is_dead) ++column_.stored_values;
  }

 private:
  static std::string frame_instance(Tag tag) {
    tag.back().iteration = 0;
    return to_string(tag);
  }

  Column& column_;
  std::map<std::string, std::int64_t> in_flight_;
};

/// The elements of a tensor of numbers; a complex one counts as two.
std::vector<double> numbers_in(const Tensor& tensor) {
  if (is_complex(tensor.dtype())) return numbers_in(parts_of_complex(tensor));
  const Tensor wide = tensor.converted(DType::float64);
  return {wide.values<double>().begin(), wide.values<double>().end()};
}

/// Two different numbers never read the same, as they might if both were rounded.
std::string element_fault(std::size_t index, double found, double expected) {
  std::string a = fmt::format("{:.9g}", found);
  std::string b = fmt::format("{:.9g}", expected);
  if (a == b) {
    a = fmt::format("{}", found);
    b = fmt::format("{}", expected);
  }
  return fmt::format("element {} is {}, not {}", index, a, b);
}

/// For tensors that are not identical. Long ones might read the same if they were abridged.
std::string exact_fault(const Tensor& found, const Tensor& expected) {
  constexpr std::int64_t most_shown = 8;
  if (found.size() <= most_shown)
    return fmt::format("it is {}, not {}", to_string(found), to_string(expected));
  std::int64_t i = 0;
  while (identical(found.view(i, {}), expected.view(i, {}))) ++i;
  return fmt::format("element {} is {}, not {}", i, to_string(found.view(i, {})),
                     to_string(expected.view(i, {})));
}

}  // namespace

Difference difference_between(const Tensor& found, const Tensor& expected,
                              const CompareOptions& options) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (!found.has_value() || !expected.has_value()) {
    if (found.has_value()) return {infinity, "the first column has no such variable"};
    return expected.has_value() ? Difference{infinity, "it has no such variable"} : Difference{};
  }
  const DType dtype = expected.dtype();
  if (found.dtype() != dtype || found.shape() != expected.shape()) {
    return {infinity, fmt::format("it is {}, not {}", describe(found), describe(expected))};
  }
  const bool is_object = dtype == DType::variant || dtype == DType::resource;
  if (is_object ? to_string(found) == to_string(expected) : identical(found, expected)) return {};
  Difference difference;
  if (!is_inexact(dtype)) difference.fault = exact_fault(found, expected);
  if (!is_plain(dtype)) return {infinity, difference.fault};

  const std::vector<double> xs = numbers_in(found);
  const std::vector<double> ys = numbers_in(expected);
  for (std::size_t i = 0; i < xs.size(); ++i) {
    if (xs[i] == ys[i] || (std::isnan(xs[i]) && std::isnan(ys[i]))) continue;
    const bool is_finite = std::isfinite(xs[i]) && std::isfinite(ys[i]);
    const double gap = is_finite ? std::abs(xs[i] - ys[i]) : infinity;
    difference.largest = std::max(difference.largest, gap);
    if (difference.fault.empty() &&
        (!is_finite || gap > options.atol + options.rtol * std::abs(ys[i]))) {
      difference.fault = element_fault(is_complex(dtype) ? i / 2 : i, xs[i], ys[i]);
    }
  }
  return difference;
}

std::vector<Name> names_with(std::vector<Name> names, const RunSpec& spec) {
  for (const Feed& feed : spec.feeds) names.push_back(feed.name);
  for (const std::vector<Name>* more : {&spec.targets, &spec.initialisers, &spec.wrt}) {
    names.insert(names.end(), more->begin(), more->end());
  }
  if (spec.of) names.push_back(*spec.of);
  return names;
}

Subject subject_of(const RunSpec& spec, Graph&& graph) {
  std::vector<Name> fetches = spec.fetches;
  if (spec.of) {
    const std::vector<Value> sources =
        map_to_vector(spec.wrt, [&](const Name& source) { return value_named(graph, source); });
    const Gradients found = gradients({value_named(graph, *spec.of)}, sources,
                                      {.unconnected = Unconnected::zeros, .name = gradient_prefix});
    fetches.insert(fetches.end(), found.begin(), found.end());
  }
  return {spec, extract(graph, names_with(fetches, spec)), fetches};
}

State state_before_trials(const RunSpec& spec, const Executor& executor, RunOptions options) {
  State state = spec.state != nullptr ? *spec.state : State();
  options.state = &state;
  options.observer = nullptr;
  for (const Name& node : spec.initialisers) executor.run({}, {}, {node}, options);
  return state;
}

namespace {

std::vector<std::string> tensors_of(const RunSpec& spec) {
  if (spec.of.has_value() == spec.wrt.empty()) {
    throw Error("a gradient needs both a value to differentiate and values to do it by")
        .with_fix("give both `of` and `wrt`, or neither");
  }
  std::vector<std::string> tensors = map_to_vector(spec.fetches, &Name::text);
  for (const Name& source : spec.wrt) {
    tensors.push_back(fmt::format("d {} / d {}", spec.of->text(), source.text()));
  }
  return tensors;
}

/// What one column's run left.
struct RunResults {
  /// The fetches and the gradients.
  std::vector<Tensor> tensors;
  /// The variables of the run's graph. A State may hold those of another graph too.
  std::map<std::string, Tensor> variables = {};
  std::set<std::string> changed = {};

  void note_variables(const Graph& graph, const State& before, const State& after) {
    for (const std::string& name : after.names()) {
      if (before.contains(name) && identical(before.get(name), after.get(name))) continue;
      changed.insert(name);
      variables[name] = after.get(name);
    }
    for (const Value variable : summarize(graph).variables) {
      const std::string name = variable_name(variable.node());
      if (after.contains(name)) variables[name] = after.get(name);
    }
  }
};

using Trials = std::vector<RunResults>;

class Comparer {
 public:
  Comparer(const RunSpec& first, const CompareOptions& options) : options_(options) {
    result_.tensors = tensors_of(first);
  }

  /// Runs a subject, and counts the nodes of `counted`, which is the graph as it is run.
  void add_column(std::string title, const Subject& subject, const Graph& counted, Calls calls) {
    const Summary summary = summarize(counted);
    Column column{std::move(title), summary.node_count, summary.function_count};
    results_.push_back(measure(subject, calls, column));
    result_.columns.push_back(std::move(column));
  }

  Comparison result() && {
    add_changed_variables();
    if (result_.tensors.empty()) {
      throw Error("there is nothing to compare: nothing is fetched, and no variable is changed")
          .with_fix("name a value to fetch");
    }
    for (std::size_t trial = 0; trial < results_[0].size(); ++trial) {
      for (std::size_t i = 0; i < results_.size(); ++i)
        judge(results_[i][trial].tensors, trial, result_.columns[i]);
    }
    return std::move(result_);
  }

 private:
  /// Adds a row for each variable that any run changed. A column that lacks it gets no value.
  void add_changed_variables() {
    std::set<std::string> changed;
    for (const Trials& trials : results_) {
      for (const RunResults& run : trials) changed.insert(run.changed.begin(), run.changed.end());
    }
    for (const std::string& name : changed) {
      result_.tensors.push_back("variable " + name);
      for (Trials& trials : results_) {
        for (RunResults& run : trials) run.tensors.push_back(run.variables[name]);
      }
    }
  }

  void judge(const std::vector<Tensor>& tensors, std::size_t trial, Column& column) {
    column.differences.resize(tensors.size());
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      const Difference difference =
          difference_between(tensors[i], results_[0][trial].tensors[i], options_);
      column.differences[i] = std::max(column.differences[i], difference.largest);
      if (difference.fault.empty() || result_.disagreement) continue;
      result_.disagreement = fmt::format("'{}' differs in the column '{}': {}", result_.tensors[i],
                                         column.title, difference.fault);
      result_.differing_trial = trial;
      if (results_[0].size() > 1) *result_.disagreement += fmt::format(", in trial {}", trial + 1);
    }
  }

  Trials measure(const Subject& subject, Calls calls, Column& column) const {
    using Seconds = std::chrono::duration<double>;
    ExecutorOptions settings = options_.executor;
    settings.calls = calls;
    const Executor executor(subject.graph, settings);
    const RunSpec& spec = subject.spec;
    const State start = state_before_trials(spec, executor, options_.run);
    const auto options_for = [&](State& state, Observer* observer) {
      RunOptions options = options_.run;
      options.state = &state;
      options.observer = observer;
      return options;
    };

    const std::vector<Name> fed = map_to_vector(spec.feeds, &Feed::name);
    const std::vector<Tensor> feeds = map_to_vector(spec.feeds, &Feed::value);
    const PreparedRun prepared = executor.prepare(fed, subject.fetches, spec.targets);
    std::vector<double> times;
    State state;
    const auto run = [&](const std::vector<Tensor>& values, Observer* observer) {
      state = start;
      const auto began = std::chrono::steady_clock::now();
      std::vector<Tensor> results = prepared(values, options_for(state, observer));
      times.push_back(Seconds(std::chrono::steady_clock::now() - began).count());
      return results;
    };
    Trials results;
    const auto try_on = [&](const std::vector<Tensor>& values) {
      results.push_back({run(values, nullptr)});
      results.back().note_variables(spec.graph, start, state);
    };
    try_on(feeds);
    column.peak_memory = executor.peak_memory();
    // A short run is repeated, since the first warms the caches.
    constexpr double enough_seconds = 0.1;
    constexpr std::size_t enough_runs = 21;
    while (times.size() < enough_runs && std::reduce(times.begin(), times.end()) < enough_seconds) {
      run(feeds, nullptr);
    }
    std::sort(times.begin(), times.end());
    column.seconds = times[(times.size() - 1) / 2];
    TokenCounter counter(column);
    run(feeds, &counter);
    const Column first_trial = column;
    for (const std::vector<Tensor>& values : spec.more_trials) {
      try_on(values);
      run(values, &counter);
    }
    column = first_trial;
    column.never_entered = counter.never_entered();
    return results;
  }

  const CompareOptions& options_;
  std::vector<Trials> results_;  // By column.
  Comparison result_;
};

}  // namespace

Comparison compare(const RunSpec& run, const CompareOptions& options) {
  Comparer comparer(run, options);
  const std::vector<Name> names = names_with(run.fetches, run);
  const Subject v1 = subject_of(run, to_v1(run.graph, names));
  const Subject functional = subject_of(run, to_functional(run.graph, names));
  comparer.add_column("v1", v1, v1.graph, Calls::inlined);
  comparer.add_column("functional lowered", functional,
                      to_v1(functional.graph, names_with(functional.fetches, run)), Calls::inlined);
  comparer.add_column("functional strict", functional, functional.graph, Calls::strict);
  return std::move(comparer).result();
}

Comparison compare(const RunSpec& first, const RunSpec& second, const CompareOptions& options) {
  Comparer comparer(first, options);
  if (tensors_of(second).size() != tensors_of(first).size()) {
    throw Error("the two runs do not give the same number of tensors");
  }
  if (second.more_trials.size() != first.more_trials.size())
    throw Error("the two runs do not have the same number of trials");
  for (const auto& [title, run] : {std::pair("first", &first), std::pair("second", &second)}) {
    const Subject subject = subject_of(*run, Graph(run->graph));
    comparer.add_column(title, subject, subject.graph, options.executor.calls);
  }
  return std::move(comparer).result();
}

}  // namespace sluice

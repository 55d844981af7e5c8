/// Two runs on one page, with the nodes that correspond and the first firing that differs.

#include <optional>
#include <utility>

#include <sluice/convert.h>
#include <sluice/viewer.h>

#include "analysis/comparing.h"
#include "core/support/errors.h"
#include "viewer/forms/first_difference.h"
#include "viewer/forms/twins.h"
#include "viewer/page_file.h"
#include "viewer/recording/page_recorder.h"
#include "viewer/scene/call_sites.h"
#include "viewer/scene/text.h"

namespace sluice {
namespace {

/// Also keeps the outputs of what it records, so that two runs can be compared in full.
class OutputKeeper : public PageRecorder {
 public:
  OutputKeeper(const RecordOptions& options, std::size_t max_memory)
      : PageRecorder(options, FunctionBodies::shown), log_(max_memory) {}

  const OutputLog& log() const { return log_; }

 private:
  void firing_recorded(const RunEvent& event, const Firing& firing) override {
    log_.add(firing, event.tag);
  }

  OutputLog log_;
};

/// One half of the page.
class RecordedSide {
 public:
  RecordedSide(const Subject& subject, std::size_t trial, const CompareOptions& options,
               const RecordOptions& record_options)
      : graph(with_a_function_per_call(subject.graph)),
        recorder(record_options, options.executor.max_memory) {
    const RunSpec& spec = subject.spec;
    const auto value_of = [&](const Name& name) { return graph.value(name.text()); };
    const auto by_text = [](const Name& name) { return Name(name.text()); };
    fetches = map_to_vector(subject.fetches, value_of);

    ExecutorOptions settings = options.executor;
    settings.calls = Calls::strict;  // So that an If or a While runs as it is drawn.
    settings.threads = 1;
    const Executor executor(graph, settings);
    const PreparedRun prepared = executor.prepare(
        map_to_vector(spec.feeds, [&](const Feed& x) { return by_text(x.name); }),
        map_to_vector(subject.fetches, by_text), map_to_vector(spec.targets, by_text));
    State state = state_before_trials(spec, executor, options.run);
    recording = recorder.record([&](Observer& observer) {
      RunOptions observed = options.run;
      observed.state = &state;
      observed.observer = &observer;
      prepared(
          trial == 0 ? map_to_vector(spec.feeds, &Feed::value) : spec.more_trials.at(trial - 1),
          observed);
    });
  }

  int id_of(const Node& node) const { return recorder.graph().node_named(node.name()); }

  Graph graph;
  std::vector<Value> fetches;
  OutputKeeper recorder;
  Recording recording;
};

/// Gives "[3,7]"; or nothing, if either run does not need its node.
std::optional<std::string> pair_json(const RecordedSide& left, const RecordedSide& right,
                                     const Twins& twins) {
  const int a = left.id_of(*twins.first);
  const int b = right.id_of(*twins.second);
  if (a < 0 || b < 0) return std::nullopt;
  return fmt::format("[{},{}]", a, b);
}

std::string difference_json(const RecordedSide& left, const RecordedSide& right,
                            const std::vector<Twins>& twins, const CompareOptions& options) {
  const std::optional<FirstDifference> found = find_first_difference(
      left.recorder.log(), right.recorder.log(), twins, left.fetches, options);
  if (!found) return "null";
  return fmt::format(R"({{"nodes":{},"tag":[{}],"fault":{}}})",
                     pair_json(left, right, found->nodes).value(), joined(found->iterations, ","),
                     json_string(found->fault));
}

struct PageColumn {
  std::string title;
  Subject subject;
};

RecordedComparison side_by_side(Comparison comparison, const PageColumn& first,
                                const PageColumn& second, const CompareOptions& options,
                                const RecordOptions& record_options) {
  const auto record = [&](const PageColumn& column) {
    try {
      return RecordedSide(column.subject, comparison.differing_trial, options, record_options);
    } catch (const Error& failure) {
      throw failure.with_problem(
          fmt::format("on the side '{}': {}", column.title, failure.problem()));
    }
  };
  const RecordedSide left = record(first);
  const RecordedSide right = record(second);
  std::vector<std::string> pairs;
  const std::vector<Twins> twins = find_twins(left.graph, left.fetches, right.graph, right.fetches);
  for (const Twins& each : twins) {
    if (const std::optional<std::string> pair = pair_json(left, right, each))
      pairs.push_back(*pair);
  }
  const std::optional<std::string>& fault = comparison.disagreement;
  const std::string members = fmt::format(
      "{},\n\"comparison\":{{\"titles\":[{},{}],\"twins\":[{}],\"disagreement\":{},"
      "\"difference\":{},\n\"other\":{{{}}}}}",
      left.recording.text, json_string(first.title), json_string(second.title), joined(pairs, ","),
      fault ? json_string(*fault) : "null",
      fault ? difference_json(left, right, twins, options) : "null", right.recording.text);
  return {
      std::move(comparison),
      {page_file(record_options.title, members), left.recording.is_cut || right.recording.is_cut,
       left.recording.failure ? left.recording.failure : right.recording.failure}};
}

}  // namespace

RecordedComparison record_comparison(const RunSpec& run, const CompareOptions& options,
                                     const RecordOptions& record_options) {
  Comparison comparison = compare(run, options);
  const std::vector<Name> names = names_with(run.fetches, run);
  return side_by_side(std::move(comparison), {"v1", subject_of(run, to_v1(run.graph, names))},
                      {"functional", subject_of(run, to_functional(run.graph, names))}, options,
                      record_options);
}

RecordedComparison record_comparison(const RunSpec& first, const RunSpec& second,
                                     const CompareOptions& options,
                                     const RecordOptions& record_options) {
  Comparison comparison = compare(first, second, options);
  return side_by_side(std::move(comparison), {"first", subject_of(first, Graph(first.graph))},
                      {"second", subject_of(second, Graph(second.graph))}, options, record_options);
}

}  // namespace sluice

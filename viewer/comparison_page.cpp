/// Two runs on one page, with the nodes that correspond and the first firing that differs.

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include <sluice/convert.h>
#include <sluice/viewer.h>

#include "analysis/comparing.h"
#include "core/graph/graph_data.h"
#include "core/support/errors.h"
#include "core/values/storage.h"
#include "viewer/forms/twins.h"
#include "viewer/page_file.h"
#include "viewer/recording/page_recorder.h"
#include "viewer/scene/call_sites.h"
#include "viewer/scene/text.h"

namespace sluice {
namespace {

/// A node of a page, and its iteration of each loop around it. The two forms name loops
/// differently.
using FiringKey = std::pair<int, std::vector<std::int64_t>>;

/// Also keeps the outputs of live firings, so that two runs can be compared in full.
class OutputKeeper : public PageRecorder {
 public:
  OutputKeeper(const RecordOptions& options, std::size_t max_memory)
      : PageRecorder(options, FunctionBodies::shown),
        room_(max_memory > 0 ? std::min(max_memory / 2, most_bytes) : most_bytes) {}

  std::vector<FiringKey> order;
  std::map<FiringKey, std::vector<Tensor>> outputs;

 private:
  static constexpr std::size_t most_bytes = std::size_t{1} << 29;

  void firing_recorded(const RunEvent& event, const Firing& firing) override {
    const Role role = role_of(firing.node);
    if (firing.is_dead || (role != Role::ordinary && role != Role::constant)) return;
    std::vector<Tensor> kept;
    for (const Tensor& output : firing.outputs) {
      // The forms hold arrays and variables in different kinds of object.
      if (!output.has_value() || is_object_type(output.dtype())) return;
      // The graph holds a constant anyway.
      const std::size_t bytes =
          role == Role::constant ? 0 : output.size() * size_of(output.dtype());
      if (bytes > room_) return;
      room_ -= bytes;
      kept.push_back(output);
    }
    order.emplace_back(event.node, map_to_vector(event.tag, &FrameIteration::iteration));
    outputs.emplace(order.back(), std::move(kept));
  }

  std::size_t room_;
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

using NodePairs = std::multimap<int, int>;

/// The first of the left run's firings whose outputs do not agree with those of its twin.
std::string first_difference_json(const OutputKeeper& left, const OutputKeeper& right,
                                  const NodePairs& alike, const CompareOptions& options) {
  for (const FiringKey& key : left.order) {
    const std::vector<Tensor>& expected = left.outputs.at(key);
    const auto [begin, end] = alike.equal_range(key.first);
    for (auto twin = begin; twin != end; ++twin) {
      const auto found = right.outputs.find({twin->second, key.second});
      if (found == right.outputs.end() || found->second.size() != expected.size()) continue;
      for (std::size_t port = 0; port < expected.size(); ++port) {
        const std::string fault =
            difference_between(found->second[port], expected[port], options).fault;
        if (fault.empty()) continue;
        return fmt::format(R"({{"nodes":[{},{}],"tag":[{}],"fault":{}}})", key.first, twin->second,
                           joined(key.second, ","), json_string(fault));
      }
    }
  }
  return "null";
}

struct PageColumn {
  std::string title;
  Subject subject;
};

RecordedComparison side_by_side(Comparison comparison, const PageColumn& first,
                                const PageColumn& second, const CompareOptions& options,
                                const RecordOptions& record_options) {
  const RecordedSide left(first.subject, comparison.differing_trial, options, record_options);
  const RecordedSide right(second.subject, comparison.differing_trial, options, record_options);
  std::vector<std::string> pairs;
  NodePairs alike;
  for (const Twins& twins : find_twins(left.graph, left.fetches, right.graph, right.fetches)) {
    const int a = left.id_of(*twins.first);
    const int b = right.id_of(*twins.second);
    if (a < 0 || b < 0) continue;  // The run does not need it.
    pairs.push_back(fmt::format("[{},{}]", a, b));
    if (twins.are_alike) alike.emplace(a, b);
  }
  const std::optional<std::string>& fault = comparison.disagreement;
  const std::string members = fmt::format(
      "{},\n\"comparison\":{{\"titles\":[{},{}],\"twins\":[{}],\"disagreement\":{},"
      "\"difference\":{},\n\"other\":{{{}}}}}",
      left.recording.text, json_string(first.title), json_string(second.title), joined(pairs, ","),
      fault ? json_string(*fault) : "null",
      fault ? first_difference_json(left.recorder, right.recorder, alike, options) : "null",
      right.recording.text);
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

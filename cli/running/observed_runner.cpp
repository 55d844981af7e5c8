#include "running/observed_runner.h"

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <filesystem>

#include <fmt/core.h>

#include "output/json.h"
#include "terminal/escaping.h"

namespace sluice::cli {
namespace {

/// Forwards every event to several observers, in order.
class ObserverList : public Observer {
 public:
  void add(Observer* observer) {
    if (observer != nullptr) members_.push_back(observer);
  }
  Observer* unless_empty() { return members_.empty() ? nullptr : this; }

  void run_began(const Graph& graph, std::span<const Value> fetches) override {
    for (Observer* member : members_) member->run_began(graph, fetches);
  }
  void iteration_began(const Tag& tag) override {
    for (Observer* member : members_) member->iteration_began(tag);
  }
  void iteration_ended(const Tag& tag) override {
    for (Observer* member : members_) member->iteration_ended(tag);
  }
  void node_fired(const Firing& firing) override {
    for (Observer* member : members_) member->node_fired(firing);
  }
  void tokens_sent(const Sending& sending) override {
    for (Observer* member : members_) member->tokens_sent(sending);
  }

 private:
  std::vector<Observer*> members_;
};

struct NumericsCheck : Observer {
  void node_fired(const Firing& firing) override { check_numerics(firing); }
};

/// Prints one value whenever its node fires.
class Watch : public Observer {
 public:
  Watch(const std::string& name, std::FILE* stream)
      : name_(name), node_(name.substr(0, name.find(':'))), stream_(stream) {
    if (node_ != name)
      port_ = read_integer("the port in --watch", name.substr(node_.size() + 1), 0, INT32_MAX);
  }

  /// Inlining puts the caller's name before those of a function's nodes. So a suffix of a name
  /// matches too, unless some node has exactly the given name.
  void run_began(const Graph& graph, std::span<const Value> /*fetches*/) override {
    is_exact_ = graph.find(node_) != nullptr;
    const auto may_fire_it = [&](const Node* node) {
      return matches(*node) || names_function(*node);
    };
    if (std::ranges::any_of(graph.nodes(), may_fire_it)) return;
    throw Error("there is no '" + node_ + "' to watch among the nodes that the run needs")
        .with_fix("name a node that the fetches depend on; `sluice view` shows them");
  }

  void node_fired(const Firing& firing) override {
    if (!matches(firing.node)) return;
    has_fired_ = true;
    const std::string name = firing.node.output(static_cast<int>(port_)).name();
    const Tensor& value = firing.outputs[port_];
    const std::string line =
        fmt::format("{}{}{}: {}\n", name, firing.tag.empty() ? "" : ", ", to_string(firing.tag),
                    value.has_value() ? describe(value) + " = " + to_string(value) : "dead");
    std::fputs(printable(line).c_str(), stream_);
    std::fflush(stream_);
  }

  void warn_if_idle() const {
    if (!has_fired_) warn("'" + name_ + "' never fired.");
  }

 private:
  bool matches(const Node& node) const {
    return node.name() == node_ || (!is_exact_ && node.name().ends_with("/" + node_));
  }
  static bool names_function(const Node& node) {
    return std::ranges::any_of(node.attrs(), [](const Attrs::Entry& attr) {
      return attr.value.get_if<FunctionName>() != nullptr || attr.name == "branches";
    });
  }

  std::string name_, node_;
  std::int64_t port_ = 0;
  std::FILE* stream_;
  bool is_exact_ = false;
  bool has_fired_ = false;
};

std::vector<Watch> read_watches(const Arguments& arguments, std::FILE* stream) {
  std::vector<Watch> watches;
  for (const std::string& name : arguments.all("--watch")) watches.emplace_back(name, stream);
  return watches;
}

std::string results_text(const std::vector<Fetch>& fetches, const std::vector<Tensor>& results) {
  std::string text;
  for (std::size_t i = 0; i < fetches.size(); ++i) {
    if (!fetches[i].file.empty()) continue;
    text +=
        fmt::format("{}: {} = {}\n", fetches[i].name, describe(results[i]), to_string(results[i]));
  }
  return printable(text);
}

}  // namespace

Option max_events_option() {
  return {"--max-events", "N", "Cut a recording after N firings; by default, 50000"};
}

Option from_option() {
  return {"--from", "[FRAME=]N", "Start the page at iteration N; repeat it for loops in loops",
          Option::repeated};
}

RecordOptions read_record_options(const Arguments& arguments) {
  constexpr std::int64_t most_events = 2'000'000;  // More would not fit a browser's memory.
  // A recording may be shared, so its title is the graph's file name, without the private path.
  const std::filesystem::path graph = arguments.one("GRAPH");
  RecordOptions options{.title = (graph.has_filename() ? graph : graph.parent_path()).filename(),
                        .back_from_failure = arguments.has("--back-from-failure"),
                        .check_numerics = arguments.has("--check-numerics"),
                        .predict = arguments.has("--predict")};
  if (arguments.has("--max-events"))
    options.max_events =
        read_integer("--max-events", arguments.one("--max-events"), 1, most_events);
  for (const std::string& word : arguments.all("--from")) {
    const std::size_t equals = word.rfind('=');
    options.from.push_back({equals == std::string::npos ? "" : word.substr(0, equals),
                            read_integer("--from", word.substr(equals + 1), 0, INT64_MAX)});
  }
  return options;
}

std::vector<Option> observed_runner_options(const std::vector<Option>& more) {
  std::vector<Option> options = runner_options();
  options.insert(options.end(), {{"--watch", "NAME", "Print NAME at every iteration of its loop",
                                  Option::repeated},
                                 {"--check-numerics", "", "Stop at the first NaN or infinity"},
                                 {"--trace", "FILE.json", "Write a timeline for Perfetto"},
                                 max_events_option()});
  options.insert(options.end(), more.begin(), more.end());
  return options;
}

ObservedRunner::ObservedRunner(const Arguments& arguments, const Console& console)
    : arguments_(arguments),
      watch_stream_(arguments.has("--json") ? stderr : console.text_stream()),
      record_options_(read_record_options(arguments)) {
  read_watches(arguments, watch_stream_);  // So that bad usage is found before any file is read.
  if (arguments.has("--mpi") && (arguments.has("--watch") || arguments.has("--trace"))) {
    throw UsageError("--watch and --trace need every task here: use --partition for --mpi");
  }
}

Outcome ObservedRunner::run(const Runner& runner, Observer* page) const {
  const Executor executor = runner.make_executor();
  const PreparedRun prepared = runner.prepare(executor);
  runner.initialise(executor);
  std::vector<Watch> watches = read_watches(arguments_, watch_stream_);
  NumericsCheck numerics;
  Outcome outcome;
  // The check comes last, so that the others have the firing at which it fails. The recorder of a
  // page makes it by itself.
  const auto run_steps = [&](Observer* tracer) {
    ObserverList observers;
    observers.add(tracer);
    for (Watch& watch : watches) observers.add(&watch);
    observers.add(page);
    if (page == nullptr && record_options_.check_numerics) observers.add(&numerics);
    const std::vector<Tensor> results = runner.run_steps(prepared, observers.unless_empty());
    outcome.files = runner.files_for(results, executor);
    if (!runner.ranks().is_first()) return;
    outcome.text = arguments_.has("--json") ? results_json(runner.fetches(), results)
                                            : results_text(runner.fetches(), results);
  };

  if (arguments_.has("--trace")) {
    Recording trace = record_trace([&](Observer& tracer) { run_steps(&tracer); }, record_options_);
    if (trace.failure) outcome = {.text = "", .files = {}, .failure = trace.failure};
    if (trace.is_cut) warn_of_cut(arguments_.one("--trace"), record_options_);
    outcome.files.push_back({arguments_.one("--trace"), std::move(trace.text)});
  } else {
    run_steps(nullptr);
  }
  if (outcome.failure) return outcome;
  for (const Watch& watch : watches) watch.warn_if_idle();
  return outcome;
}

std::runtime_error failure_shown_in(const std::string& file, const Error& failure) {
  return std::runtime_error(
      fmt::format("{}\n  '{}' shows the run that failed.", failure.what(), file));
}

void warn_of_cut(const std::string& file, const RecordOptions& options) {
  warn(fmt::format("'{}' is cut after {} events; --max-events raises the limit.", file,
                   options.max_events));
}

}  // namespace sluice::cli

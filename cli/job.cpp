#include "job.h"

#include <sluice/error.h>
#include <sluice/registry.h>
#include <sluice/summary.h>

#include "feeds.h"
#include "stopwatch.h"
#include "words.h"

namespace sluice::cli {
namespace {

ExecutorOptions read_executor_options(const Arguments& arguments) {
  constexpr int most_threads = 1024;
  ExecutorOptions options;
  if (arguments.has("--threads")) {
    options.threads =
        static_cast<int>(read_integer("--threads", arguments.one("--threads"), 0, most_threads));
  }
  if (arguments.has("--schedule")) {
    options.schedule = static_cast<Schedule>(
        read_choice("--schedule", arguments.one("--schedule"), {"auto", "dataflow", "sequential"}));
  }
  if (arguments.has("--calls")) {
    options.calls =
        static_cast<Calls>(read_choice("--calls", arguments.one("--calls"), {"inline", "strict"}));
  }
  if (arguments.has("--max-memory")) {
    options.max_memory = read_size("--max-memory", arguments.one("--max-memory"));
  }
  return options;
}

RunOptions read_run_options(const Arguments& arguments, const Console& console) {
  RunOptions options{.stop = console.stop_token()};
  if (arguments.has("--timeout")) {
    options.timeout.emplace(read_seconds("--timeout", arguments.one("--timeout")));
  }
  return options;
}

std::vector<Fetch> read_fetches(const Arguments& arguments) {
  std::vector<Fetch> fetches;
  for (const std::string& word : arguments.all("--fetch")) {
    const Assignment fetch = read_assignment("--fetch", word);
    if (fetch.value == "") throw UsageError("--fetch " + word + " names no file");
    fetches.push_back({fetch.name, fetch.value.value_or("")});
  }
  return fetches;
}

std::vector<Name> read_names(const Arguments& arguments, const std::string& option) {
  return {arguments.all(option).begin(), arguments.all(option).end()};
}

}  // namespace

Option graph_option() { return {"GRAPH", "FILE", "A GraphDef, binary or text"}; }

std::vector<Option> job_options() {
  return {
      graph_option(),
      {"--feed", "NAME=VALUE", "Give NAME a .npy file, or a literal: 3, true, [[1, 2.5]]",
       Option::repeated},
      {"--fetch", "NAME[=FILE.npy]", "Print NAME, or write it; by default, the graph's outputs",
       Option::repeated},
      {"--target", "NODE", "Run NODE for its effects", Option::repeated},
      {"--init", "NODE", "Run NODE first, without feeds", Option::repeated},
      {"--random-feeds", "SEED", "Fill the inputs that are not fed with random values"},
      {"--shape", "NAME=DIMS", "The sizes of NAME's random value: x=1,28,28", Option::repeated},
      {"--json", "", "Print JSON"},
      {"--threads", "N", "Use at most N threads; by default, one for each core"},
      {"--schedule", "KIND", "auto (the default), dataflow or sequential"},
      {"--calls", "KIND", "Run If, Case, While and calls inline (the default) or strict"},
      {"--timeout", "SECONDS", "Fail a run that takes longer"},
      {"--max-memory", "SIZE", "Fail if tensors need more, as 512M; by default, 80% of memory"},
  };
}

Job::Job(const Arguments& arguments, const Console& console)
    : executor_options_(read_executor_options(arguments)),
      run_options_(read_run_options(arguments, console)),
      fetches_(read_fetches(arguments)),
      targets_(read_names(arguments, "--target")),
      initialisers_(read_names(arguments, "--init")),
      graph_(standard_ops()) {
  const FeedRequest request(arguments);
  const Stopwatch stopwatch;
  graph_ = load_graph(arguments.one("GRAPH"), graph_.ops(),
                      {.max_memory = executor_options_.max_memory});
  load_seconds_ = stopwatch.seconds();

  if (fetches_.empty() && targets_.empty()) fetch_sinks();
  feeds_ = request.given_feeds(graph_);
  if (!request.wants_random_feeds()) return;
  std::vector<Value> wanted;
  wanted.reserve(fetches_.size());
  for (const Fetch& fetch : fetches_) wanted.push_back(graph_.value(fetch.name));
  Dependencies targets;
  for (const Name& target : targets_) {
    targets.emplace_back(graph_.node(target.text().substr(0, target.text().find(':'))));
  }
  request.add_random_feeds(graph_, wanted, targets, executor_options_.max_memory, feeds_);
}

void Job::fetch_sinks() {
  for (const Value output : summarize(graph_).outputs) fetches_.push_back({output.name(), ""});
  if (fetches_.empty()) {
    throw Error("the graph has no outputs").with_fix("say what to run with --fetch or --target");
  }
}

std::vector<Tensor> Job::feed_values() const {
  std::vector<Tensor> values;
  values.reserve(feeds_.size());
  for (const Feed& feed : feeds_) values.push_back(feed.value);
  return values;
}

PreparedRun Job::prepare(const Executor& executor) const {
  std::vector<Name> fed;
  fed.reserve(feeds_.size());
  for (const Feed& feed : feeds_) fed.push_back(feed.name);
  std::vector<Name> fetched;
  fetched.reserve(fetches_.size());
  for (const Fetch& fetch : fetches_) fetched.emplace_back(fetch.name);
  return executor.prepare(fed, fetched, targets_);
}

void Job::initialise(const Executor& executor) const {
  for (const Name& node : initialisers_) executor.run({}, {}, {node}, run_options_);
}

std::vector<FileToWrite> Job::files_for(const std::vector<Tensor>& results) const {
  std::vector<FileToWrite> files;
  for (std::size_t i = 0; i < fetches_.size(); ++i) {
    if (fetches_[i].file.empty()) continue;
    try {
      files.push_back({fetches_[i].file, encode_npy(results[i])});
    } catch (const Error& failure) {
      const Node& node = graph_.value(fetches_[i].name).node();
      throw failure.at_node(node.name(), node.op());
    }
  }
  return files;
}

}  // namespace sluice::cli

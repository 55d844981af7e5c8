#include "running/runner.h"

#include <algorithm>

#include <fmt/core.h>

#include <sluice/error.h>
#include <sluice/summary.h>

#include "options/model_options.h"
#include "terminal/escaping.h"
#include "terminal/progress.h"

namespace sluice::cli {
namespace {

RunOptions read_run_options(const Arguments& arguments, const Console& console) {
  RunOptions options{.stop = console.stop_token()};
  if (arguments.has("--timeout")) {
    options.timeout.emplace(read_seconds("--timeout", arguments.one("--timeout")));
  }
  return options;
}

std::vector<Fetch> read_fetches(const Arguments& arguments) {
  std::vector<Fetch> fetches;
  for (const std::string& word : arguments.all("--fetch")) fetches.push_back(read_fetch(word));
  return fetches;
}

/// The options that must be the same on every rank, since they decide which runs it makes. Paths,
/// limits and the number of threads may differ from one machine to the next.
std::vector<Setting> shared_settings(const Arguments& arguments, std::int64_t steps) {
  std::vector<Setting> settings = {
      {"the verb", arguments.verb()},
      {"the number of steps (--steps, --stream)", std::to_string(steps)}};
  const auto add = [&](const char* option, const std::vector<std::string>& words) {
    std::string value;
    for (const std::string& word : words) value += (value.empty() ? "" : " ") + shell_quoted(word);
    settings.push_back({option, words.empty() ? "not given" : value});
  };
  for (const char* option : {"--init", "--target", "--place", "--signature", "--random-feeds",
                             "--shape", "--size", "--range"}) {
    add(option, arguments.all(option));
  }
  for (const char* option : {"--fetch", "--feed", "--example", "--stream"}) {
    std::vector<std::string> names = arguments.all(option);
    for (std::string& name : names) name = read_assignment(option, name).name;
    std::ranges::sort(names);
    add(option, names);
  }
  for (const char* option : {"--save", "--checkpoint", "--profile"}) {
    settings.push_back({option, arguments.has(option) ? "given" : "not given"});
  }
  settings.push_back({"--calls", arguments.one_or("--calls", "inline")});
  return settings;
}

std::vector<Tensor> values_of(const std::vector<Feed>& feeds) {
  std::vector<Tensor> values(feeds.size());
  std::ranges::transform(feeds, values.begin(), &Feed::value);
  return values;
}

Error in_step(std::int64_t step, const Error& failure) {
  return failure.with_problem(fmt::format("in step {}: {}", step + 1, failure.problem()));
}

/// The ranks send each other their variables, but not their tables.
void expect_no_mutable_table(const Graph& graph) {
  for (const auto& [op, count] : summarize(graph).op_counts) {
    if (!op.starts_with("Mutable")) continue;
    throw Error("the graph has a " + op +
                ", and a mutable table cannot be saved from several ranks")
        .with_fix("use --partition in place of --mpi");
  }
}

}  // namespace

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
  for (const std::string& word : arguments.all("--without")) {
    options.without.push_back(static_cast<Optimization>(
        read_choice("--without", word,
                    {"recycling", "hoisting", "packing", "accumulation", "fusion", "sharing",
                     "if-conversion", "layout", "compilation", "machine-code", "tiering", "merging",
                     "ranges", "forwarding", "wide-vectors", "strip-mining"})));
  }
  options.partitioned = arguments.has("--partition") || arguments.has("--place");
  return options;
}

std::vector<Option> runner_options() {
  return model_options({
      {"--feed", "NAME=VALUE",
       "Give NAME a .npy or .npz file, or a literal: 3, [[1, 2.5]]; or a whole FILE.npz",
       Option::repeated},
      {"--example", "NAME=TEXT", R"(Give NAME tf.Examples, from a file or as JSON: {"age": 41})",
       Option::repeated},
      {"--fetch", "NAME[=FILE.npy]", "Print NAME, or write it; by default, the model's outputs",
       Option::repeated},
      {"--target", "NODE", "Run NODE for its effects", Option::repeated},
      {"--init", "NODE", "Run NODE first, without feeds", Option::repeated},
      {"--random-feeds", "SEED", "Fill the inputs that are not fed with random values"},
      {"--shape", "NAME=DIMS", "The sizes of NAME's random value: x=1,28,28", Option::repeated},
      {"--size", "N[..M]", "The size of all other unknown axes, or a range to draw it from"},
      {"--range", "NAME=LOW..HIGH", "The range of NAME's random values: words=0..999",
       Option::repeated},
      {"--steps", "N", "Repeat the run N times, on the same variables"},
      {"--stream", "NAME=FILE.npy", "Feed NAME a row at each step, and stack the fetches",
       Option::repeated},
      {"--save", "PREFIX", "Write the variables as a checkpoint afterwards"},
      {"--json", "", "Print JSON"},
      {"--threads", "N", "Use at most N threads; by default, one for each core"},
      {"--schedule", "KIND", "auto (the default), dataflow or sequential"},
      {"--calls", "KIND", "Run If, Case, While and calls inline (the default) or strict"},
      {"--without", "NAME",
       "Do without an optimisation, such as compilation, machine-code or fusion", Option::repeated},
      {"--partition", "", "Cut the run into tasks by its nodes' devices, as --place does too"},
      {"--mpi", "", "Under mpirun, run task K on rank K, and give the results on rank 0"},
      {"--timeout", "SECONDS", "Fail a run that takes longer, all its steps together"},
      {"--max-memory", "SIZE", "Fail if tensors need more, as 512M; by default, 80% of memory"},
  });
}

Runner::Runner(const Arguments& arguments, const Console& console)
    : executor_options_(read_executor_options(arguments)),
      run_options_(read_run_options(arguments, console)),
      fetches_(read_fetches(arguments)),
      request_(arguments),
      steps_(arguments),
      save_prefix_(arguments.has("--save") ? read_save_prefix(arguments.one("--save")) : ""),
      ranks_(arguments.has("--mpi"), run_options_),
      session_(open_session(arguments, {.max_memory = executor_options_.max_memory})) {
  executor_options_.rendezvous = ranks_.rendezvous();
  if (arguments.has("--mpi") && !save_prefix_.empty()) expect_no_mutable_table(session_.graph());
  for (const std::string& name : arguments.all("--target")) {
    targets_.emplace_back(session_.node(name));
  }
  for (Fetch& fetch : fetches_) fetch.value = session_.output(fetch.name);
  if (fetches_.empty() && targets_.empty()) {
    for (const auto& [name, value] : session_.default_outputs())
      fetches_.push_back({name, "", value});
  }
  feeds_ = steps_.open_streams(session_);
  ranks_.expect_same(shared_settings(arguments, steps_.count()));
  for (Feed& feed : request_.given_feeds(session_)) feeds_.push_back(std::move(feed));
  given_count_ = feeds_.size();
  request_.add_random_feeds(session_, fetches_, targets_, executor_options_.max_memory, 0, feeds_);
}

std::vector<Tensor> Runner::feed_values_of_trial(std::uint32_t trial) const {
  std::vector<Feed> feeds = feeds_;
  feeds.erase(feeds.begin() + static_cast<std::ptrdiff_t>(given_count_), feeds.end());
  request_.add_random_feeds(session_, fetches_, targets_, executor_options_.max_memory, trial,
                            feeds);
  return values_of(feeds);
}

std::vector<Tensor> Runner::feed_values() const { return values_of(feeds_); }

PreparedRun Runner::prepare(const Executor& executor) const {
  std::vector<Name> fed;
  fed.reserve(feeds_.size());
  for (const Feed& feed : feeds_) fed.push_back(feed.name);
  std::vector<Name> fetched;
  fetched.reserve(fetches_.size());
  for (const Fetch& fetch : fetches_) fetched.emplace_back(fetch.value);
  std::vector<Name> targets;
  for (const Dependency& target : targets_) targets.emplace_back(target.node());
  return executor.prepare(fed, fetched, targets);
}

std::vector<Tensor> Runner::run_steps(const PreparedRun& prepared, Observer* observer) const {
  RunOptions options = run_options_;
  options.observer = observer;
  const std::int64_t count = steps_.count();
  if (count == 1 && !steps_.has_streams()) return prepared(feed_values(), options);

  if (options.timeout) {
    options.deadline = std::chrono::steady_clock::now() +
                       std::chrono::duration_cast<std::chrono::nanoseconds>(*options.timeout);
  }
  MemoryQuota memory(executor_options_.max_memory);
  ProgressBar progress(count);
  std::vector<Tensor> feeds = feed_values();
  std::vector<Tensor> kept(fetches_.size());
  for (std::int64_t step = 0; step < count; ++step) {
    steps_.advance(step, feeds);
    const Fetch* culprit = nullptr;
    try {
      std::vector<Tensor> results = prepared(feeds, options);
      for (std::size_t i = 0; i < results.size() && steps_.has_streams(); ++i) {
        culprit = &fetches_[i];
        stack_result(results[i], step, count, memory, kept[i]);
      }
      if (!steps_.has_streams() && step + 1 == count) return results;
    } catch (const Error& failure) {
      throw in_step(step, culprit != nullptr ? blame(culprit->value, failure) : failure);
    }
    progress.show(step + 1);
  }
  return kept;
}

std::vector<FileToWrite> Runner::files_for(const std::vector<Tensor>& results,
                                           const Executor& executor) const {
  if (!save_prefix_.empty()) ranks_.gather(session_.model().variables(), executor.state());
  if (!ranks_.is_first()) return {};
  std::vector<FileToWrite> files;
  if (!save_prefix_.empty()) {
    const Checkpoint checkpoint = session_.model().checkpoint(executor.state());
    const bool lacks_variables =
        executor.state().names().empty() && !summarize(session_.graph()).variables.empty();
    if (checkpoint.empty() || lacks_variables) {
      throw Error("no variable has a value to save").with_fix("use --checkpoint or --init");
    }
    files = encode_checkpoint(checkpoint, save_prefix_);
  }
  for (std::size_t i = 0; i < fetches_.size(); ++i) {
    if (fetches_[i].file.empty()) continue;
    try {
      files.push_back({fetches_[i].file, encode_npy(results[i])});
    } catch (const Error& failure) {
      throw blame(fetches_[i].value, failure);
    }
  }
  return files;
}

}  // namespace sluice::cli

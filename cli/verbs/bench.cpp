#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <sluice/profile.h>

#include "output/json.h"
#include "running/runner.h"
#include "terminal/escaping.h"
#include "terminal/stopwatch.h"
#include "verbs/verb.h"

namespace sluice::cli {
namespace {

/// A series of runs lasts `seconds`, but has no fewer than `least` and no more than `most`.
struct Series {
  double seconds;
  std::size_t least, most;
};
constexpr Series warm_up = {.seconds = 0.1, .least = 1, .most = 10'000};
constexpr Series measurement = {.seconds = 1, .least = 5, .most = 200'000};

/// The seconds that each run of a series took, shortest first.
std::vector<double> time_runs(const Runner& runner, const PreparedRun& prepared,
                              const Series& series) {
  std::vector<double> times;
  const Stopwatch total;
  while (times.size() < series.least ||
         (times.size() < series.most && runner.ranks().agree(total.seconds() < series.seconds))) {
    std::vector<Tensor> feeds = runner.feed_values();
    const Stopwatch stopwatch;
    prepared(std::move(feeds), runner.run_options());
    times.push_back(stopwatch.seconds());
  }
  std::sort(times.begin(), times.end());
  return times;
}

/// The least of the sorted times that the given share of them do not exceed.
double percentile(const std::vector<double>& times, double share) {
  return times[static_cast<std::size_t>(std::ceil(share * static_cast<double>(times.size()))) - 1];
}

std::string duration_text(double seconds) {
  if (seconds >= 1) return fmt::format("{:.2f} s", seconds);
  if (seconds >= 1e-3) return fmt::format("{:.2f} ms", seconds * 1e3);
  return fmt::format("{:.2f} us", seconds * 1e6);
}

/// The profile of one run, as the mean of several.
Profile profile_of(const Runner& runner, const PreparedRun& prepared, std::int64_t runs) {
  Profile profile;
  RunOptions options = runner.run_options();
  options.profile = &profile;
  for (std::int64_t run = 0; run < runs; ++run) prepared(runner.feed_values(), options);
  for (auto& [name, op] : profile.ops) op = {op.calls / runs, op.time / runs};
  for (auto& [name, frame] : profile.frames) {
    frame = {frame.sequential_iterations / runs, frame.dataflow_iterations / runs,
             frame.time / runs, frame.compiled_iterations / runs};
  }
  return profile;
}

template <class Total>
auto slowest_first(const std::map<std::string, Total, std::less<>>& totals) {
  std::vector<std::pair<std::string, Total>> rows(totals.begin(), totals.end());
  std::ranges::stable_sort(rows, std::greater(), [](const auto& row) { return row.second.time; });
  return rows;
}

std::string profile_text(const Profile& profile) {
  std::string text = fmt::format("\n{:>10}  {:>10}  op\n", "time", "calls");
  for (const auto& [name, op] : slowest_first(profile.ops)) {
    text += fmt::format("{:>10}  {:>10}  {}\n", duration_text(op.time.count()), op.calls,
                        printable(name));
  }
  text += fmt::format("\n{:>10}  {:>10}  {:>10}  {:>10}  iterations of the frame\n", "time",
                      "sequential", "compiled", "dataflow");
  for (const auto& [name, frame] : slowest_first(profile.frames)) {
    text += fmt::format("{:>10}  {:>10}  {:>10}  {:>10}  {}\n", duration_text(frame.time.count()),
                        frame.sequential_iterations, frame.compiled_iterations,
                        frame.dataflow_iterations, name.empty() ? "(root)" : printable(name));
  }
  return text;
}

void bench(const Arguments& arguments, Console& console) {
  const Runner runner(arguments, console);
  const Stopwatch planning;
  const Executor executor = runner.make_executor();
  const PreparedRun prepared = runner.prepare(executor);
  const double plan_seconds = planning.seconds();

  // The files come from the first run, so that they are those of `sluice run` whatever the state.
  runner.initialise(executor);
  const Stopwatch first_run;
  const std::vector<Tensor> results = runner.run_steps(prepared);
  const double first_seconds = first_run.seconds();
  const std::vector<FileToWrite> files = runner.files_for(results, executor);
  if (runner.ranks().agree(first_seconds < warm_up.seconds)) time_runs(runner, prepared, warm_up);
  const std::vector<double> times = time_runs(runner, prepared, measurement);

  const Timings timings = {{"load", runner.load_seconds()},
                           {"plan", plan_seconds},
                           {"first", first_seconds},
                           {"median", percentile(times, 0.5)},
                           {"p99", percentile(times, 0.99)}};
  std::string text;
  for (const auto& [name, seconds] : timings) {
    text += fmt::format("{:<7}{}\n", name, duration_text(seconds));
  }
  text += fmt::format("{:<7}{}\n", "runs", times.size());
  std::optional<Profile> profile;
  if (arguments.has("--profile")) {
    profile = profile_of(runner, prepared, 1 + std::ssize(times) / 10);
    text += profile_text(*profile);
  }
  if (!runner.ranks().is_first()) return;
  console.deliver(arguments.has("--json") ? timings_json(timings, times.size(), profile) : text,
                  files);
}

}  // namespace

Verb bench_verb() {
  std::vector<Option> options = runner_options();
  options.push_back(
      {"--profile", "", "Show the time by op type and by frame, and each frame's schedule"});
  return {.name = "bench",
          .summary = "Time how long a graph takes to load, to plan and to run",
          .options = std::move(options),
          .examples = {"sluice bench model.pb --random-feeds 0 --shape x=1,28,28",
                       "sluice bench loop.pbtxt --feed n=1000000 --threads 1 --json"},
          .perform = bench};
}

}  // namespace sluice::cli

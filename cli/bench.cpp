#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "job.h"
#include "json.h"
#include "stopwatch.h"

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
std::vector<double> time_runs(const Job& job, const PreparedRun& prepared, const Series& series) {
  std::vector<double> times;
  const Stopwatch total;
  while (times.size() < series.least ||
         (times.size() < series.most && total.seconds() < series.seconds)) {
    std::vector<Tensor> feeds = job.feed_values();
    const Stopwatch stopwatch;
    prepared(std::move(feeds), job.run_options());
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

void bench(const Arguments& arguments, Console& console) {
  const Job job(arguments, console);
  const Stopwatch planning;
  const Executor executor = job.make_executor();
  const PreparedRun prepared = job.prepare(executor);
  const double plan_seconds = planning.seconds();

  // The files come from the first run, so that they are those of `sluice run` whatever the state.
  job.initialise(executor);
  const Stopwatch first_run;
  const std::vector<Tensor> results = job.run_steps(prepared);
  const double first_seconds = first_run.seconds();
  const std::vector<FileToWrite> files = job.files_for(results, executor);
  if (first_seconds < warm_up.seconds) time_runs(job, prepared, warm_up);
  const std::vector<double> times = time_runs(job, prepared, measurement);

  const Timings timings = {{"load", job.load_seconds()},
                           {"plan", plan_seconds},
                           {"first", first_seconds},
                           {"median", percentile(times, 0.5)},
                           {"p99", percentile(times, 0.99)}};
  std::string text;
  for (const auto& [name, seconds] : timings) {
    text += fmt::format("{:<7}{}\n", name, duration_text(seconds));
  }
  text += fmt::format("{:<7}{}\n", "runs", times.size());
  console.deliver(arguments.has("--json") ? timings_json(timings, times.size()) : text, files);
}

}  // namespace

Verb bench_verb() {
  return {.name = "bench",
          .summary = "Time how long a graph takes to load, to plan and to run",
          .options = job_options(),
          .examples = {"sluice bench model.pb --random-feeds 0 --shape x=1,28,28",
                       "sluice bench loop.pbtxt --feed n=1000000 --threads 1 --json"},
          .perform = bench};
}

}  // namespace sluice::cli

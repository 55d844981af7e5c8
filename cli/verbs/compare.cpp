#include <sluice/compare.h>
#include <sluice/error.h>
#include <sluice/viewer.h>

#include "options/model_options.h"
#include "output/json.h"
#include "running/observed_runner.h"
#include "running/runner.h"
#include "terminal/escaping.h"
#include "verbs/verb.h"

namespace sluice::cli {
namespace {

std::uint32_t read_trials(const Arguments& arguments) {
  constexpr int most_trials = 10'000;
  if (!arguments.has("--trials")) return 1;
  arguments.require({"--random-feeds"});
  return static_cast<std::uint32_t>(
      read_integer("--trials", arguments.one("--trials"), 1, most_trials));
}

/// The page is empty unless --view asks for it.
RecordedComparison comparison_of(const Runner& runner, Arguments arguments, std::uint32_t trials,
                                 const CompareOptions& options,
                                 const RecordOptions& record_options) {
  const auto compare_these = [&](const auto&... runs) {
    return arguments.has("--view") ? record_comparison(runs..., options, record_options)
                                   : RecordedComparison{compare(runs..., options), {}};
  };
  const Session& session = runner.session();
  RunSpec run = session.run_spec();
  run.feeds = runner.feeds();
  for (const Fetch& fetch : runner.fetches()) run.fetches.emplace_back(fetch.value);
  for (const Dependency& target : runner.targets()) run.targets.emplace_back(target.node());
  if (arguments.has("--of")) run.of = session.output(arguments.one("--of"));
  for (const std::string& name : arguments.all("--wrt")) run.wrt.emplace_back(session.input(name));
  if (run.wrt.empty()) run.wrt = session.default_sources(run);
  for (std::uint32_t trial = 1; trial < trials; ++trial)
    run.more_trials.push_back(runner.feed_values_of_trial(trial));
  if (!arguments.has("OTHER")) return compare_these(run);

  // OTHER has options of its own for these two, since it may be a frozen graph.
  arguments.set("--checkpoint", arguments.all("--other-checkpoint"));
  arguments.set("--signature", arguments.all("--other-signature"));
  const Session other =
      open_session(arguments, {.max_memory = options.executor.max_memory}, "OTHER");
  return compare_these(run, other.run_spec_matching(session, run));
}

void compare_runs(const Arguments& arguments, Console& console) {
  if (arguments.has("--wrt")) arguments.require({"--of"});
  for (const char* option : {"--other-checkpoint", "--other-signature"}) {
    if (arguments.has(option)) arguments.require({"OTHER"});
  }
  if (arguments.has("--max-events") || arguments.has("--from")) arguments.require({"--view"});
  RecordOptions record_options = read_record_options(arguments);
  record_options.stop_when_cut = true;  // The results come from runs that are not recorded.
  const std::uint32_t trials = read_trials(arguments);
  for (const std::string& word : arguments.all("--fetch")) {
    if (read_assignment("--fetch", word).value) throw UsageError("compare writes no files");
  }
  CompareOptions options;
  if (arguments.has("--rtol")) options.rtol = read_tolerance("--rtol", arguments.one("--rtol"));
  if (arguments.has("--atol")) options.atol = read_tolerance("--atol", arguments.one("--atol"));

  const Runner runner(arguments, console);
  options.executor = runner.executor_options();
  options.run = runner.run_options();
  auto [comparison, page] = comparison_of(runner, arguments, trials, options, record_options);
  for (std::size_t i = 0; i < runner.fetches().size(); ++i)
    comparison.tensors[i] = runner.fetches()[i].name;
  std::vector<FileToWrite> files;
  if (arguments.has("--view")) files.push_back({arguments.one("--view"), std::move(page.text)});
  console.deliver(
      arguments.has("--json") ? comparison_json(comparison) : printable(to_string(comparison)),
      files);
  if (page.is_cut) warn_of_cut(arguments.one("--view"), record_options);
  if (page.failure) throw failure_shown_in(arguments.one("--view"), *page.failure);
  if (comparison.disagreement) throw Error(*comparison.disagreement);
}

std::vector<Option> compare_options() {
  std::vector<Option> options = runner_options();
  std::erase_if(options, [](const Option& option) {
    return option.name == "--steps" || option.name == "--stream" || option.name == "--save" ||
           option.name == "--mpi";
  });
  for (Option& option : options) {
    if (option.name == "--fetch")
      option = {"--fetch", "NAME", "Compare NAME; by default, the model's outputs",
                Option::repeated};
  }
  options.insert(
      options.end(),
      {{"OTHER", "FILE", "A second model; by default, GRAPH in its other form", Option::optional},
       {"--other-checkpoint", "PREFIX", "As --checkpoint, for OTHER"},
       {"--other-signature", "KEY", "As --signature, for OTHER"},
       {"--trials", "N", "Draw the random feeds N times"},
       {"--of", "Y", "Compare the gradients of Y too"},
       {"--wrt", "X", "By X; by default, by the fed floats and the trainable variables",
        Option::repeated},
       {"--rtol", "R", "Floats may differ by A + R times their size; by default R is 1e-4"},
       {"--atol", "A", "By default 1e-6"},
       {"--view", "OUT.html", "Write a page on which the two runs step side by side"},
       max_events_option(),
       from_option()});
  return options;
}

}  // namespace

Verb compare_verb() {
  return {
      .name = "compare",
      .summary = "Run a graph in both forms, or two graphs, and tell whether they agree",
      .options = compare_options(),
      .examples = {"sluice compare model.pb --random-feeds 0",
                   "sluice compare loop.pb --feed x=3 --fetch y --of y --wrt x",
                   "sluice compare loop.pb --feed x=3 --view both.html",
                   "sluice compare old.pb new.pb --feed x=image.npy --fetch scores --rtol 1e-6"},
      .perform = compare_runs};
}

}  // namespace sluice::cli

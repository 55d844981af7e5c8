#include <algorithm>

#include "running/observed_runner.h"
#include "verbs/verb.h"

namespace sluice::cli {
namespace {

/// Tells whether the command also has an output that needs the run to finish.
bool needs_whole_run(const Arguments& arguments, const Runner& runner) {
  return arguments.has("--save") || arguments.has("--trace") || arguments.has("--json") ||
         std::ranges::any_of(runner.fetches(),
                             [](const Fetch& fetch) { return !fetch.file.empty(); });
}

void view(const Arguments& given, Console& console) {
  given.require({"-o"});
  Arguments arguments = given;
  // One thread gives the same order every time.
  if (!arguments.has("--threads")) arguments.set("--threads", {"1"});
  const ObservedRunner observed(arguments, console);
  const Runner runner(arguments, console);
  RecordOptions options = observed.record_options();
  options.stop_when_cut = !needs_whole_run(arguments, runner);
  options.back_from_failure = options.back_from_failure || !options.stop_when_cut;
  Outcome outcome;
  const auto observed_run = [&](Observer& recorder) {
    outcome = observed.run(runner, &recorder);
    if (outcome.failure) throw Error(*outcome.failure);
  };
  Recording page = record_page(observed_run, options);

  const std::string& out = arguments.one("-o");
  outcome.files.push_back({out, std::move(page.text)});
  console.deliver(outcome.text, outcome.files);
  if (page.failure) throw failure_shown_in(out, *page.failure);
  if (page.is_cut) warn_of_cut(out, options);
}

std::vector<Option> view_options() {
  std::vector<Option> options = observed_runner_options(
      {{"-o", "OUT.html", "The page to write"},
       from_option(),
       {"--back-from-failure", "",
        "Run on past the cut, and if the run fails, keep its last firings"},
       {"--predict", "", "Ask the reader which outputs will be live, before showing them"}});
  std::erase_if(options, [](const Option& option) { return option.name == "--mpi"; });
  return options;
}

}  // namespace

Verb view_verb() {
  return {.name = "view",
          .summary = "Run a graph, and write a web page that replays it token by token",
          .options = view_options(),
          .examples = {"sluice view loop.pb --feed n=3 --fetch total -o loop.html",
                       "sluice view model.pb --random-feeds 0 --check-numerics -o nan.html",
                       "sluice view rnn.pb --random-feeds 0 --from rnn/while=900 -o late.html"},
          .perform = view};
}

}  // namespace sluice::cli

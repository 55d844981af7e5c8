#include <fmt/core.h>

#include "job.h"
#include "json.h"
#include "words.h"

namespace sluice::cli {
namespace {

std::string results_text(const std::vector<Fetch>& fetches, const std::vector<Tensor>& results) {
  std::string text;
  for (std::size_t i = 0; i < fetches.size(); ++i) {
    if (!fetches[i].file.empty()) continue;
    text +=
        fmt::format("{}: {} = {}\n", fetches[i].name, describe(results[i]), to_string(results[i]));
  }
  return printable(text);
}

void run(const Arguments& arguments, Console& console) {
  const Job job(arguments, console);
  const Executor executor = job.make_executor();
  const PreparedRun prepared = job.prepare(executor);
  job.initialise(executor);
  const std::vector<Tensor> results = job.run_steps(prepared);
  console.deliver(arguments.has("--json") ? results_json(job.fetches(), results)
                                          : results_text(job.fetches(), results),
                  job.files_for(results, executor));
}

}  // namespace

Verb run_verb() {
  return {.name = "run",
          .summary = "Run a graph, and print or write the values fetched",
          .options = job_options(),
          .examples = {"sluice run model.pb --feed x=image.npy --fetch scores=scores.npy",
                       "sluice run loop.pbtxt --feed n=10 --feed 'x=[1, 2.5]' --fetch total",
                       "sluice run saved_model --random-feeds 0 --shape x=1,28,28 --json",
                       "sluice run model.meta --checkpoint model --stream x=batches.npy "
                       "--target train --save trained"},
          .perform = run};
}

}  // namespace sluice::cli

#include "running/observed_runner.h"
#include "verbs/verb.h"

namespace sluice::cli {
namespace {

void run(const Arguments& arguments, Console& console) {
  const ObservedRunner observed(arguments, console);
  const Runner runner(arguments, console);
  const Outcome outcome = observed.run(runner);
  console.deliver(outcome.text, outcome.files);
  if (outcome.failure) throw failure_shown_in(arguments.one("--trace"), *outcome.failure);
}

}  // namespace

Verb run_verb() {
  return {
      .name = "run",
      .summary = "Run a graph, and print or write the values fetched",
      .options = observed_runner_options(),
      .examples = {"sluice run model.pb --feed x=image.npy --fetch scores=scores.npy",
                   "sluice run loop.pbtxt --feed n=10 --feed 'x=[1, 2.5]' --fetch total",
                   "sluice run saved_model --random-feeds 0 --shape x=1,28,28 --json",
                   "sluice run net.meta --checkpoint net --stream x=x.npy --target fit --save new",
                   "mpirun -n 2 sluice run model.pb --mpi --place 'layer1/*=1' --random-feeds 0"},
      .perform = run};
}

}  // namespace sluice::cli

#pragma once

/// What the verbs that run a graph share: their options, and the run that these describe.

#include <string>
#include <vector>

#include <sluice/formats.h>
#include <sluice/session.h>

#include "running/feeds.h"
#include "running/ranks.h"
#include "running/steps.h"
#include "terminal/console.h"
#include "terminal/stopwatch.h"

namespace sluice::cli {

/// The model, and the options that say what to run and how.
std::vector<Option> runner_options();
ExecutorOptions read_executor_options(const Arguments& arguments);

/// Loads the model, and makes the run that the command line describes.
class Runner {
 public:
  /// Throws UsageError for a malformed option before it reads any file.
  Runner(const Arguments& arguments, const Console& console);

  const Session& session() const { return session_; }
  double load_seconds() const { return load_seconds_; }
  const std::vector<Fetch>& fetches() const { return fetches_; }
  /// The feeds of the first step, in the order that prepare()'s result takes them.
  const std::vector<Feed>& feeds() const { return feeds_; }
  std::vector<Tensor> feed_values() const;
  /// Likewise, with the random ones drawn again. Trial 0 is feed_values().
  std::vector<Tensor> feed_values_of_trial(std::uint32_t trial) const;
  const Dependencies& targets() const { return targets_; }
  const ExecutorOptions& executor_options() const { return executor_options_; }
  const RunOptions& run_options() const { return run_options_; }

  const Ranks& ranks() const { return ranks_; }

  Executor make_executor() const { return Executor(session_.graph(), executor_options_); }
  PreparedRun prepare(const Executor& executor) const;
  void initialise(const Executor& executor) const { session_.initialise(executor, run_options_); }
  /// Runs every step. The results are those of the last, or with --stream all of them, stacked.
  std::vector<Tensor> run_steps(const PreparedRun& prepared, Observer* observer = nullptr) const;
  /// The .npy files that these results, one for each fetch, are to become, and the checkpoint of
  /// the executor's variables if --save asks for one. Every rank must call it, but only the first
  /// gets any.
  std::vector<FileToWrite> files_for(const std::vector<Tensor>& results,
                                     const Executor& executor) const;

 private:
  // The options come first, so that all are read before any file is.
  ExecutorOptions executor_options_;
  RunOptions run_options_;
  std::vector<Fetch> fetches_;
  FeedRequest request_;
  Steps steps_;
  std::string save_prefix_;
  Ranks ranks_;
  Stopwatch loading_;
  Session session_;
  double load_seconds_ = loading_.seconds();
  Dependencies targets_;
  /// The random ones come last.
  std::vector<Feed> feeds_;
  std::size_t given_count_ = 0;
};

}  // namespace sluice::cli

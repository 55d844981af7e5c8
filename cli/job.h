#pragma once

/// What the verbs that run a graph share: their options, and the run that these describe.

#include <string>
#include <vector>

#include <sluice/executor.h>
#include <sluice/formats.h>

#include "feeds.h"
#include "ranks.h"
#include "source.h"
#include "steps.h"
#include "stopwatch.h"
#include "verb.h"

namespace sluice::cli {

/// The model, and the options that say what to run and how.
std::vector<Option> job_options();

struct Fetch {
  /// As the user wrote it.
  std::string name;
  /// Empty if the value is to be printed.
  std::string file;
  Value value = {};
};

/// The word after --fetch, and that after --save. Both throw UsageError if it is malformed.
Fetch read_fetch(const std::string& word);
std::string read_save_prefix(const std::string& word);

/// A model that has been loaded, with what the command line asks of it.
class Job {
 public:
  /// Throws UsageError for a malformed option before it reads any file.
  Job(const Arguments& arguments, const Console& console);

  const Source& source() const { return source_; }
  double load_seconds() const { return load_seconds_; }
  const std::vector<Fetch>& fetches() const { return fetches_; }
  /// The feeds of the first step, in the order that prepare()'s result takes them.
  const std::vector<Feed>& feeds() const { return feeds_; }
  std::vector<Tensor> feed_values() const;
  const Dependencies& targets() const { return targets_; }
  const ExecutorOptions& executor_options() const { return executor_options_; }
  const RunOptions& run_options() const { return run_options_; }

  const Ranks& ranks() const { return ranks_; }

  /// An executor whose variables are those that were restored.
  Executor make_executor() const;
  PreparedRun prepare(const Executor& executor) const;
  /// Runs a SavedModel's own initialiser, and then the --init nodes in order.
  void initialise(const Executor& executor) const;
  /// Runs every step. The results are those of the last, or with --stream all of them, stacked.
  std::vector<Tensor> run_steps(const PreparedRun& prepared, Observer* observer = nullptr) const;
  /// The .npy files that these results, one for each fetch, are to become, and the checkpoint of
  /// the executor's variables if --save asks for one. Every rank must call it, but only the first
  /// gets any.
  std::vector<FileToWrite> files_for(const std::vector<Tensor>& results,
                                     const Executor& executor) const;

 private:
  void resolve_names(const Arguments& arguments);

  // The options come first, so that all are read before any file is.
  ExecutorOptions executor_options_;
  RunOptions run_options_;
  std::vector<Fetch> fetches_;
  FeedRequest request_;
  Steps steps_;
  std::string save_prefix_;
  Ranks ranks_;
  Stopwatch loading_;
  Source source_;
  double load_seconds_ = loading_.seconds();
  Dependencies targets_, initialisers_;
  std::vector<Feed> feeds_;
};

}  // namespace sluice::cli

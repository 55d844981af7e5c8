#pragma once

/// What the verbs that run a graph share: their options, and the run that these describe.

#include <string>
#include <vector>

#include <sluice/executor.h>
#include <sluice/formats.h>

#include "verb.h"

namespace sluice::cli {

Option graph_option();
/// The graph, and the options that say what to run and how.
std::vector<Option> job_options();

struct Fetch {
  std::string name;
  /// Empty if the value is to be printed.
  std::string file;
};

/// A graph that has been loaded, with what the command line asks of it.
class Job {
 public:
  /// Throws UsageError for a malformed option before it reads any file.
  Job(const Arguments& arguments, const Console& console);

  double load_seconds() const { return load_seconds_; }
  const std::vector<Fetch>& fetches() const { return fetches_; }
  /// The values to feed, in the order that prepare()'s result takes them.
  std::vector<Tensor> feed_values() const;
  const RunOptions& run_options() const { return run_options_; }

  Executor make_executor() const { return Executor(graph_, executor_options_); }
  PreparedRun prepare(const Executor& executor) const;
  /// Runs the --init nodes, in order.
  void initialise(const Executor& executor) const;
  /// The .npy files that these results, one for each fetch, are to become.
  std::vector<FileToWrite> files_for(const std::vector<Tensor>& results) const;

 private:
  void fetch_sinks();

  ExecutorOptions executor_options_;
  RunOptions run_options_;
  std::vector<Fetch> fetches_;
  std::vector<Name> targets_, initialisers_;
  Graph graph_;
  double load_seconds_ = 0;
  std::vector<Feed> feeds_;
};

}  // namespace sluice::cli

#pragma once

/// The options that look into a run as it goes: --watch, --check-numerics and --trace.

#include <string>
#include <vector>

#include <sluice/viewer.h>

#include "job.h"

namespace sluice::cli {

/// Those of job_options(), then these, and then the verb's own.
std::vector<Option> observed_job_options(const std::vector<Option>& more = {});

/// What a job has to print, and to write.
struct Outcome {
  std::string text;
  std::vector<FileToWrite> files;
};

class Observation {
 public:
  /// Throws UsageError for a malformed option.
  explicit Observation(const Arguments& arguments);

  const RecordOptions& record_options() const { return record_options_; }
  /// Runs the job. Its steps are observed only if an option asks for it or `observer` is not null.
  Outcome run(const Job& job, Observer* observer = nullptr) const;

 private:
  const Arguments& arguments_;
  RecordOptions record_options_;
};

/// Says on standard error that a file holds only the start of a run.
void warn_of_cut(const std::string& file, const RecordOptions& options);

}  // namespace sluice::cli

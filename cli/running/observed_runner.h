#pragma once

/// The options that look into a run as it goes: --watch, --check-numerics and --trace.

#include <cstdio>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include <sluice/viewer.h>

#include "running/runner.h"

namespace sluice::cli {

Option max_events_option();
Option from_option();
/// From those two, and from whichever other options for a recording the verb has. Throws
/// UsageError.
RecordOptions read_record_options(const Arguments& arguments);

/// Those of runner_options(), then these, and then the verb's own.
std::vector<Option> observed_runner_options(const std::vector<Option>& more = {});

/// What a run has to print, and to write.
struct Outcome {
  std::string text;
  std::vector<FileToWrite> files;
  /// Why a traced run failed. The trace is then the only file.
  std::optional<Error> failure;
};

/// Makes a Runner's run with the observers that the options ask for.
class ObservedRunner {
 public:
  /// Throws UsageError for a malformed option.
  ObservedRunner(const Arguments& arguments, const Console& console);

  const RecordOptions& record_options() const { return record_options_; }
  /// The steps are observed only if an option asks for it or `page` is not null. That is the
  /// observer of a record_page() that was given record_options().
  Outcome run(const Runner& runner, Observer* page = nullptr) const;

 private:
  const Arguments& arguments_;
  std::FILE* watch_stream_;
  RecordOptions record_options_;
};

/// The failure of a run, with a line that points to its recording.
std::runtime_error failure_shown_in(const std::string& file, const Error& failure);

/// Says on standard error that a file holds only the start of a run.
void warn_of_cut(const std::string& file, const RecordOptions& options);

}  // namespace sluice::cli

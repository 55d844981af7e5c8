#pragma once

/// A run that is repeated: what --steps and --stream ask for, and the results of all its steps.

#include <cstdint>
#include <optional>
#include <vector>

#include <sluice/session.h>

#include "options/arguments.h"
#include "running/memory_quota.h"

namespace sluice::cli {

class Steps {
 public:
  /// Throws UsageError if an option is malformed.
  explicit Steps(const Arguments& arguments);

  /// Reads the streams' files, and returns the feeds of the first step.
  std::vector<Feed> open_streams(const Session& session);

  std::int64_t count() const { return count_.value_or(1); }
  bool has_streams() const { return !files_.empty(); }
  /// Replaces the first feeds, which are those of open_streams(), by a step's.
  void advance(std::int64_t step, std::vector<Tensor>& feeds) const;

 private:
  std::optional<std::int64_t> count_;
  Pairs files_;
  std::vector<Tensor> streams_;
};

/// Writes what a fetch gave at one of `count` steps into `stacked`, which the first step makes.
/// Throws Error if it differs in shape from the first, or the whole would pass the memory limit.
void stack_result(const Tensor& result, std::int64_t step, std::int64_t count, MemoryQuota& memory,
                  Tensor& stacked);

}  // namespace sluice::cli

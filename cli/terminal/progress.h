#pragma once

#include <cstdint>

#include "terminal/stopwatch.h"

namespace sluice::cli {

/// A bar on standard error, if that is a terminal and the work is slow. It is erased at the end.
class ProgressBar {
 public:
  explicit ProgressBar(std::int64_t steps);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void show(std::int64_t done);

 private:
  std::int64_t steps_;
  bool is_wanted_;
  Stopwatch stopwatch_;
  double last_drawn_ = 0;
};

}  // namespace sluice::cli

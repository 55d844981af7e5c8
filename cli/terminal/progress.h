#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "terminal/stopwatch.h"

namespace sluice::cli {

/// A bar on standard error, if that is a terminal and the work is slow. It is erased at the end.
class ProgressBar {
 public:
  explicit ProgressBar(std::int64_t steps);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  /// `more` gives words to put at its end, and is called only if it is drawn.
  void show(std::int64_t done, const std::function<std::string()>& more = {});
  /// Makes way for a line of text.
  void erase() const;

 private:
  std::int64_t steps_;
  bool is_wanted_;
  Stopwatch stopwatch_;
  double last_drawn_ = 0;
};

}  // namespace sluice::cli

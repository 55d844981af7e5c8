#include "terminal/progress.h"

#include <cstdio>
#include <string>

#include <fmt/core.h>
#include <unistd.h>

namespace sluice::cli {

ProgressBar::ProgressBar(std::int64_t steps)
    : steps_(steps), is_wanted_(steps > 1 && isatty(STDERR_FILENO) != 0) {}

ProgressBar::~ProgressBar() { erase(); }

void ProgressBar::erase() const {
  if (last_drawn_ > 0) std::fputs("\r\033[K", stderr);
}

void ProgressBar::show(std::int64_t done, const std::function<std::string()>& more) {
  constexpr double seconds_between_frames = 0.1;
  constexpr int width = 30;
  if (!is_wanted_) return;
  const double seconds = stopwatch_.seconds();
  if (seconds < last_drawn_ + seconds_between_frames) return;
  last_drawn_ = seconds;
  const double share = static_cast<double>(done) / static_cast<double>(steps_);
  const std::string bar(static_cast<std::size_t>(share * width), '#');
  const std::string line =
      fmt::format("\r[{:<{}}] step {} of {}, {:.0f} s left{}\033[K", bar, width, done, steps_,
                  seconds / share - seconds, more ? more() : "");
  std::fputs(line.c_str(), stderr);
}

}  // namespace sluice::cli

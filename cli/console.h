#pragma once

#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include <sluice/formats.h>

namespace sluice::cli {

inline constexpr int exit_failure = 1;
inline constexpr int exit_usage = 2;
inline constexpr int exit_interrupted = 130;
inline constexpr int exit_terminated = 143;

/// Writes a line to standard error, after "sluice: " and, under mpirun, the rank.
void say(const std::string& message);

/// The command's dealings with its user: Ctrl-C, and the results.
///
/// Ctrl-C stops a run through stop_token(). Work that has no token to watch, such as loading, gets
/// a moment to end, and then the process exits; but never while files are being written. The
/// same holds when mpirun ends the process because another has failed.
class Console {
 public:
  /// Must be made before any other thread is started, which then leaves the signal to it.
  Console();

  std::stop_token stop_token() const;
  /// Writes the files, all or none, and then `text` to standard output. After Ctrl-C it throws.
  void deliver(const std::string& text, const std::vector<FileToWrite>& files = {});
  /// Says "interrupted" and ends the process.
  [[noreturn]] void exit_as_interrupted();

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

}  // namespace sluice::cli

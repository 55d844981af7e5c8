#pragma once

#include <cstdio>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include <sluice/formats.h>

namespace sluice::cli {

inline constexpr int exit_failure = 1;
inline constexpr int exit_usage = 2;
inline constexpr int exit_interrupted = 130;
inline constexpr int exit_terminated = 143;

/// The rank, if mpirun started this process.
std::optional<std::string> launched_rank();

/// Writes a line to standard error, after "sluice: " and, under mpirun, the rank.
void say(const std::string& message);
/// Likewise, after "warning: ".
void warn(const std::string& message);

/// Prints a verb's results, writes its files, and handles signals.
///
/// SIGINT, SIGTERM and SIGHUP stop a run, or the writing of files, through stop_token(). Work that
/// does not watch the token, such as loading, gets 0.1 s to end before the process exits. The
/// process never exits while it has temporary files, and once it has replaced a file it finishes.
class Console {
 public:
  /// Must be made before any other thread starts, so that all threads inherit its signal mask.
  Console();

  std::stop_token stop_token() const;
  /// Where text is printed: standard output, unless a file is being written there.
  std::FILE* text_stream() const { return text_stream_; }
  void print_to_standard_error() { text_stream_ = stderr; }
  /// Writes the files, all or none, and then prints `text`. It throws if a signal comes first.
  void deliver(const std::string& text, const std::vector<FileToWrite>& files = {});
  /// Likewise, where write() does the writing, and heeds the token.
  void deliver_by(const std::string& text,
                  const std::function<void(const std::stop_token&)>& write);
  void print(const std::string& text);
  /// From now on the first signal only requests a stop, and the work must heed that and then call
  /// exit_as_interrupted(). A second one ends the process.
  void wait_for_work_on_signal();
  /// Ends the process, in the way that suits the signal that stopped it.
  [[noreturn]] void exit_as_interrupted();

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
  std::FILE* text_stream_ = stdout;
};

}  // namespace sluice::cli

#include "terminal/console.h"

#include <atomic>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <system_error>
#include <thread>

#include <unistd.h>

#include <sluice/error.h>

#include "terminal/escaping.h"

namespace sluice::cli {

namespace {

/// The signals that end the command in an orderly way.
sigset_t watched_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction inherited {};
    sigaction(number, nullptr, &inherited);
    // A shell has a job in the background ignore SIGINT, and nohup has it ignore SIGHUP.
    if (inherited.sa_handler != SIG_IGN) sigaddset(&signals, number);
  }
  return signals;
}

/// Ends the process by a signal's default action, so that its parent sees that signal as the cause.
[[noreturn]] void die_by(int number) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, number);
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
  std::raise(number);
  std::_Exit(128 + number);  // A container's first process is immune to default actions.
}

/// A rank that writes to a socket of one that has failed gets SIGPIPE, perhaps before mpirun's
/// SIGTERM, and would die without a word. The wait keeps MPI from aborting in the meantime.
void end_as_on_sigterm(int /*number*/) {
  kill(getpid(), SIGTERM);
  sleep(1);
}

}  // namespace

std::optional<std::string> launched_rank() {
  const char* rank = std::getenv("OMPI_COMM_WORLD_RANK");
  return rank != nullptr ? std::optional<std::string>(rank) : std::nullopt;
}

void say(const std::string& message) {
  const auto rank = launched_rank();
  const std::string speaker = rank ? "sluice: rank " + *rank : "sluice";
  std::fputs((speaker + ": " + message + "\n").c_str(), stderr);
}

void warn(const std::string& message) { say("warning: " + printable(message)); }

struct Console::Shared {
  std::stop_source stop;
  std::atomic<int> received = SIGINT;
  /// Held while there are temporary files. It guards `has_written`.
  std::mutex writing;
  bool has_written = false;

  std::atomic<bool> waits_for_work = false;

  void handle(int number, const sigset_t& signals) {
    using namespace std::chrono_literals;
    received = number;
    stop.request_stop();
    if (waits_for_work) sigwait(&signals, &number);
    std::this_thread::sleep_for(100ms);
    if (const std::scoped_lock lock(writing); !has_written) exit_unwritten();
    // The command is all but done, unless nothing reads what it prints.
    std::this_thread::sleep_for(5s);
    say("the files are written, but the command was stopped before it had finished");
    die_by(number);
  }

  /// The caller holds `writing`.
  [[noreturn]] void exit_unwritten() const {
    if (received == SIGINT) {
      say("interrupted");
      std::_Exit(exit_interrupted);
    }
    if (received == SIGTERM && launched_rank()) {
      say("stopped, because another rank has failed or mpirun was ended");
      std::_Exit(exit_terminated);
    }
    die_by(received);
  }
};

Console::Console() : shared_(std::make_shared<Shared>()) {
  // A file that passes the size limit must fail as any other write does, leaving nothing behind.
  std::signal(SIGXFSZ, SIG_IGN);
  if (launched_rank()) std::signal(SIGPIPE, end_as_on_sigterm);

  // A signal handler may not request a stop, so a thread waits for the signal instead.
  const sigset_t signals = watched_signals();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread([signals, shared = shared_] {
    int received = 0;
    sigwait(&signals, &received);
    shared->handle(received, signals);
  }).detach();
}

std::stop_token Console::stop_token() const { return shared_->stop.get_token(); }

void Console::deliver(const std::string& text, const std::vector<FileToWrite>& files) {
  if (!files.empty())
    return deliver_by(text, [&](const std::stop_token& stop) { write_files(files, stop); });
  if (shared_->stop.stop_requested()) throw Error("interrupted", Error::Kind::stopped);
  print(text);
}

void Console::deliver_by(const std::string& text,
                         const std::function<void(const std::stop_token&)>& write) {
  {
    const std::scoped_lock lock(shared_->writing);
    if (shared_->stop.stop_requested()) throw Error("interrupted", Error::Kind::stopped);
    write(stop_token());
    shared_->has_written = true;
  }
  print(text);
}

void Console::print(const std::string& text) {
  if (std::fwrite(text.data(), 1, text.size(), text_stream_) != text.size() ||
      std::fflush(text_stream_) != 0) {
    throw Error("cannot write to standard output: " + std::generic_category().message(errno));
  }
}

void Console::wait_for_work_on_signal() { shared_->waits_for_work = true; }

void Console::exit_as_interrupted() {
  const std::scoped_lock lock(shared_->writing);
  shared_->exit_unwritten();
}

}  // namespace sluice::cli

#include "console.h"

#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <system_error>
#include <thread>

#include <sluice/error.h>

namespace sluice::cli {

namespace {

/// Null unless mpirun started this process.
const char* launched_rank() { return std::getenv("OMPI_COMM_WORLD_RANK"); }

/// The signals that end the command in an orderly way.
sigset_t watched_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  struct sigaction inherited {};
  sigaction(SIGINT, nullptr, &inherited);
  // A shell has a job in the background ignore it.
  if (inherited.sa_handler != SIG_IGN) sigaddset(&signals, SIGINT);
  if (launched_rank() != nullptr) sigaddset(&signals, SIGTERM);
  return signals;
}

}  // namespace

void say(const std::string& message) {
  const char* rank = launched_rank();
  const std::string speaker = rank != nullptr ? std::string("sluice: rank ") + rank : "sluice";
  std::fputs((speaker + ": " + message + "\n").c_str(), stderr);
}

struct Console::Shared {
  std::stop_source stop;
  std::mutex writing;

  [[noreturn]] void exit(const char* reason = "interrupted", int status = exit_interrupted) {
    const std::scoped_lock lock(writing);
    say(reason);
    std::_Exit(status);
  }
};

Console::Console() : shared_(std::make_shared<Shared>()) {
  // A file that passes the size limit must fail as any other write does, leaving nothing behind.
  std::signal(SIGXFSZ, SIG_IGN);

  // A signal handler may not request a stop, so a thread waits for the signal instead.
  const sigset_t signals = watched_signals();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread([signals, shared = shared_] {
    int received = 0;
    sigwait(&signals, &received);
    if (received == SIGTERM) {
      shared->exit("stopped, because another rank has failed or mpirun was ended", exit_terminated);
    }
    shared->stop.request_stop();
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    shared->exit();
  }).detach();
}

std::stop_token Console::stop_token() const { return shared_->stop.get_token(); }

void Console::deliver(const std::string& text, const std::vector<FileToWrite>& files) {
  {
    const std::scoped_lock lock(shared_->writing);
    if (shared_->stop.stop_requested()) throw Error("interrupted", Error::Kind::stopped);
    write_files(files);
  }
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw Error("cannot write to standard output: " + std::generic_category().message(errno));
  }
}

void Console::exit_as_interrupted() { shared_->exit(); }

}  // namespace sluice::cli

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

struct Console::Shared {
  std::stop_source stop;
  std::mutex writing;

  [[noreturn]] void exit() {
    const std::scoped_lock lock(writing);
    std::fputs("sluice: interrupted\n", stderr);
    std::_Exit(exit_interrupted);
  }
};

Console::Console() : shared_(std::make_shared<Shared>()) {
  // A file that passes the size limit must fail as any other write does, leaving nothing behind.
  std::signal(SIGXFSZ, SIG_IGN);
  struct sigaction inherited {};
  sigaction(SIGINT, nullptr, &inherited);
  if (inherited.sa_handler == SIG_IGN) return;  // As a shell arranges for a job in the background.

  // A signal handler may not request a stop, so a thread waits for the signal instead.
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread([signals, shared = shared_] {
    int received = 0;
    sigwait(&signals, &received);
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

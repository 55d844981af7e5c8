#include "support/released_gil.h"

#include <atomic>
#include <csignal>

#include <unistd.h>

namespace sluice::python {
namespace {

/// A signal handler takes no argument of ours, so this has to be global. Only the main thread
/// writes it.
struct Interception {
  struct sigaction former = {};
  /// It is replaced once it has been used, and never freed: a handler may be running on any thread.
  std::atomic<std::stop_source*> source = nullptr;
  bool is_installed = false;
} interception;

/// A blocking run registers no stop callback, so the request is one lock-free write.
void on_sigint(int number, siginfo_t* info, void* context) {
  const struct sigaction& former = interception.former;
  if (former.sa_handler == SIG_IGN) return;
  if (former.sa_handler == SIG_DFL) {
    sigaction(number, &former, nullptr);
    raise(number);
  } else if ((former.sa_flags & SA_SIGINFO) != 0) {
    former.sa_sigaction(number, info, context);
  } else {
    former.sa_handler(number);
  }
  interception.source.load()->request_stop();
}

bool is_main_thread() {
  thread_local bool is_main = false;
  is_main = is_main || gettid() == getpid();  // A thread becomes the main one by forking.
  return is_main;
}

void install_handler() {
  const std::stop_source* source = interception.source;
  if (source == nullptr || source->stop_requested()) interception.source = new std::stop_source();
  struct sigaction own = {};
  own.sa_sigaction = on_sigint;
  own.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigaction(SIGINT, &own, &interception.former);
  interception.is_installed = true;
}

}  // namespace

void park_thread() {
  while (true) pause();
}

// A signal can come between the installing of a handler and the report of the former one.
void CtrlC::note_handler() { sigaction(SIGINT, nullptr, &interception.former); }

CtrlC::CtrlC() {
  if (!is_main_thread()) return;
  has_installed_ = !interception.is_installed;  // A callback of training may start a run.
  if (has_installed_) install_handler();
  token_ = interception.source.load()->get_token();
  if (PyErr_CheckSignals() == 0) return;
  restore();
  throw nb::python_error();
}

void CtrlC::restore() const {
  if (!has_installed_) return;
  sigaction(SIGINT, &interception.former, nullptr);
  interception.is_installed = false;
}

}  // namespace sluice::python

#pragma once

/// Long work in C++: other Python threads run meanwhile, and Ctrl-C can stop it.

#include <stop_token>

#include <cxxabi.h>

#include "support/casters.h"

namespace sluice::python {

[[noreturn]] void park_thread();

/// Calls work(), which may wait for the GIL, as any Python code may.
///
/// Before 3.14, Python ends a daemon thread that does so at shutdown by unwinding it, which no
/// destructor of a Python object survives. Later versions park it instead, as this does.
template <class Work>
auto surviving_shutdown(Work work) try {
  return work();
} catch (const abi::__forced_unwind&) {
  park_thread();
}

/// A Python function, with the types that the stubs give it.
template <class Signature>
using Callback = nb::typed<nb::callable, Signature>;

template <class Result, class... Arguments>
Result call_back(const nb::callable& function, const Arguments&... arguments) {
  return nb::cast<Result>(surviving_shutdown([&] { return function(arguments...); }));
}

/// Releases the GIL for as long as it lives. Unlike nb::gil_scoped_release, it survives shutdown.
class ReleasedGil {
 public:
  ReleasedGil() : thread_(PyEval_SaveThread()) {}
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  ~ReleasedGil() { take_back(); }

  /// Holds the GIL again for as long as it lives, on the thread that released it.
  class Pause {
   public:
    explicit Pause(const ReleasedGil& gil) { gil.take_back(); }
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
    ~Pause() { PyEval_SaveThread(); }
  };

 private:
  void take_back() const {
    surviving_shutdown([this] { PyEval_RestoreThread(thread_); });
  }

  PyThreadState* thread_;
};

/// Calls work(), which must touch no Python object.
template <class Work>
auto without_gil(Work work) {
  const ReleasedGil gil;
  return work();
}

/// While it lives on the main thread, SIGINT requests a stop, and then goes on to the handler that
/// it had. Python's handler only sets a flag, which nothing reads until the interpreter runs again.
/// On any other thread it does nothing, since Python raises KeyboardInterrupt on the main one.
class CtrlC {
 public:
  /// Call this once, before any is made.
  static void note_handler();

  /// Needs the GIL. Throws nb::python_error if a signal that has come already raises one.
  CtrlC();
  CtrlC(const CtrlC&) = delete;
  CtrlC& operator=(const CtrlC&) = delete;
  ~CtrlC() { restore(); }

  const std::stop_token& token() const { return token_; }

 private:
  void restore() const;

  std::stop_token token_;
  bool has_installed_ = false;
};

}  // namespace sluice::python

#pragma once

/// Asynchronous ops, which wait without holding a thread. They work with any library's callbacks;
/// <sluice/asio.h> adapts them to Asio.

#include <chrono>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <utility>
#include <vector>

#include <sluice/error.h>
#include <sluice/executor.h>
#include <sluice/registry.h>

namespace sluice {

namespace detail {
class PendingFiring;
}

/// The handle with which an asynchronous kernel reports the result of one firing. It may be copied,
/// and used on any thread, even after the run has ended. Only the first call of succeed() or fail()
/// counts. If every copy is destroyed before either is called, the run fails.
class Completion {
 public:
  explicit Completion(std::shared_ptr<detail::PendingFiring> firing) : firing_(std::move(firing)) {}

  /// Supplies the op's outputs, one tensor for each.
  void succeed(std::vector<Tensor> outputs = {}) const;
  void succeed(Tensor output) const;
  /// Fails the run, as a kernel does by throwing.
  void fail(std::exception_ptr failure) const;

  /// A stop is requested when the run ends, for any reason, so that the work can be cancelled.
  std::stop_token stop_token() const;

 private:
  std::shared_ptr<detail::PendingFiring> firing_;
};

/// Makes a kernel that calls `start` to begin its work, and finishes when the Completion is called.
/// Meanwhile other nodes and loop iterations go on. `start` may be called on several threads at
/// once, and may keep the inputs. The frames around the node always use Schedule::dataflow.
Kernel asynchronous_kernel(
    std::function<void(std::vector<Tensor> inputs, const Completion&)> start);

namespace detail {

/// A run that returns to its caller, rather than blocking, to wait for asynchronous ops.
class ResumableRun {
 public:
  /// `wake` is called, on any thread, when resume() may have work. It must not block or
  /// throw.
  ResumableRun(const PreparedRun& prepared, std::vector<Tensor> feeds, RunOptions options,
               std::function<void()> wake);
  ~ResumableRun();

  /// Runs until it ends, and returns the results; or until it must wait, and returns nothing. It
  /// must not be called again once it has returned results or thrown.
  std::optional<std::vector<Tensor>> resume();
  /// After the first resume(): when to resume even without `wake`, so that the run can time out.
  std::chrono::steady_clock::time_point deadline() const;
  std::stop_source stop_source() const;

 private:
  struct Data;
  std::unique_ptr<Data> data_;
};

}  // namespace detail
}  // namespace sluice

#pragma once

/// Ops that wait without holding a thread. <sluice/asio.h> builds on these.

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

/// Ends one firing of an asynchronous kernel. It may be copied, and used on any thread, even after
/// the run has ended. Only the first answer counts, and if the last copy goes without one the run
/// fails.
class Completion {
 public:
  explicit Completion(std::shared_ptr<detail::PendingFiring> firing) : firing_(std::move(firing)) {}

  /// Gives a tensor for each output, or the only one.
  void succeed(std::vector<Tensor> outputs = {}) const;
  void succeed(Tensor output) const;
  /// Fails the run, as a kernel does by throwing.
  void fail(std::exception_ptr failure) const;

  /// Asks for a stop once the run has ended, for whatever reason, and no answer is of any use.
  std::stop_token stop_token() const;

 private:
  std::shared_ptr<detail::PendingFiring> firing_;
};

/// A kernel that only starts its work, and answers later. Until then its iteration stays open,
/// while other nodes and iterations go on. `start` may be called on several threads at once, and
/// may keep the inputs. The frames around the node use the dataflow schedule, whatever was asked.
Kernel asynchronous_kernel(
    std::function<void(std::vector<Tensor> inputs, const Completion&)> start);

namespace detail {

/// A run that gives its thread back whenever it has only asynchronous ops to wait for.
class ResumableRun {
 public:
  /// `wake` is called, on any thread, when resume() may have more to do. It must not wait or throw.
  ResumableRun(const PreparedRun& prepared, std::vector<Tensor> feeds, RunOptions options,
               std::function<void()> wake);
  ~ResumableRun();

  /// Does all that can be done. It must not be called again once it has given results or thrown.
  std::optional<std::vector<Tensor>> resume();
  /// When to resume a run that has begun, even if nothing has woken it.
  std::chrono::steady_clock::time_point deadline() const;
  std::stop_source stop_source() const;

 private:
  struct Data;
  std::unique_ptr<Data> data_;
};

}  // namespace detail
}  // namespace sluice

#pragma once

#include <atomic>
#include <chrono>
#include <mutex>

#include <sluice/executor.h>
#include <sluice/observer.h>
#include <sluice/registry.h>

#include "core/ops/run_context.h"
#include "executor/runtime/pool.h"
#include "executor/runtime/variable_names.h"
#include "executor/runtime/workers.h"

namespace sluice {

class Exchange;

using Clock = std::chrono::steady_clock;

/// What all the runs of one executor share.
struct Resources {
  /// The graph must outlive this.
  Resources(const ExecutorOptions& options, const Graph& graph);

  const Schedule schedule;
  const int threads;
  const MemoryBudget::Owner memory;
  State state;
  VariableNames variable_names;
  /// A set for each run that is under way, so that no run waits for another's threads.
  Pool<Workers> workers;
  Rendezvous* const rendezvous;
  /// Set from the start of a run that uses it until that has succeeded.
  std::atomic<bool> is_rendezvous_taken = false;
};

/// Unwinds the parts of a run that are under way when another part fails.
struct Abandoned {};

/// One run, as one level of its function calls sees it.
class Run final : public RunContext {
 public:
  /// What the levels share.
  class Whole {
   public:
    Whole(Resources& resources, const RunOptions& options);
    Whole(const Whole&) = delete;
    Whole& operator=(const Whole&) = delete;
    ~Whole();

   private:
    friend class Run;

    Resources& resources_;
    const RunOptions& options_;
    Clock::time_point deadline_ = Clock::time_point::max();
    bool has_limits_ = false;
    bool may_block_ = true;
    Exchange* exchange_ = nullptr;
    std::atomic<bool> is_abandoned_ = false;
    std::unique_ptr<Workers> workers_;
    std::mutex reporting_;  // Held while the observer or the profile is told something.
  };

  /// Throws Error if `call_depth` is past the limit.
  explicit Run(Whole& whole, int call_depth = 0, Tag place = {});
  static Run& of(const KernelCall& call) { return static_cast<Run&>(call.context()); }
  /// The level for a function that this one calls.
  Run deeper() const { return Run(whole_, call_depth_ + 1, place_); }
  /// The same level, for the kernel of a call that an observer is to see at `place`.
  Run at(Tag place) const { return Run(whole_, call_depth_, std::move(place)); }

  int call_depth() const { return call_depth_; }
  /// Never `automatic` if there is nothing to choose.
  Schedule schedule() const { return schedule_; }
  /// Deep calls get just one, since sharing work at every level would overflow a worker's stack.
  int threads() const {
    constexpr int deepest_shared = 100;
    return call_depth_ > deepest_shared ? 1 : whole_.resources_.threads;
  }
  /// Only for a run with several threads.
  Workers& workers();
  void parallel_for(std::int64_t count, const std::function<void(std::int64_t)>& piece) override;

  /// Throws Error if the run is out of time or has been told to stop, and Abandoned if it has
  /// failed.
  void check() const {
    if (whole_.is_abandoned_.load(std::memory_order_relaxed)) throw Abandoned();
    if (whole_.has_limits_) check_limits();
  }
  void abandon() { whole_.is_abandoned_.store(true, std::memory_order_relaxed); }
  Clock::time_point deadline() const { return whole_.deadline_; }

  /// Tells whether a thread may sit and wait for an asynchronous op.
  bool may_block() const { return whole_.may_block_; }
  void forbid_blocking() { whole_.may_block_ = false; }
  /// Null unless the run is partitioned.
  Exchange* exchange() const { return whole_.exchange_; }
  void set_exchange(Exchange* exchange) { whole_.exchange_ = exchange; }

  bool is_observed() const { return whole_.options_.observer != nullptr; }
  /// What the tags that the observer is told start with: the calls that this level is in.
  Tag& place() { return place_; }
  /// Calls tell(Observer&), while no other thread does. Only for a run that is_observed().
  template <class F>
  void tell_observer(F tell) {
    const std::scoped_lock lock(whole_.reporting_);
    tell(*whole_.options_.observer);
  }

  bool is_profiled() const { return whole_.options_.profile != nullptr; }
  /// Only for a run that is_profiled().
  void profile_call(std::string_view frame, std::string_view op, Clock::duration time);
  void profile_iterations(std::string_view frame, Schedule schedule, std::int64_t count);

 private:
  void check_limits() const;

  Whole& whole_;
  int call_depth_;
  Schedule schedule_;
  Tag place_;
};

/// Rethrows the exception being handled, with the place where it happened. The node may be null.
/// Outside any loop the result is an Error; otherwise current_run_error() makes it one. Abandoned
/// passes through as it is.
[[noreturn]] void rethrow_at(const Node* node, const Tag& tag);
/// The exception being handled, as an Error with all the places that rethrow_at() has added.
Error current_run_error();

}  // namespace sluice

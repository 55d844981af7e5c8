#pragma once

#include <atomic>
#include <chrono>
#include <mutex>

#include <sluice/executor.h>
#include <sluice/observer.h>
#include <sluice/registry.h>

#include "core/objects/variable.h"
#include "core/ops/run_context.h"
#include "executor/runtime/pool.h"
#include "executor/runtime/variable_names.h"
#include "executor/runtime/workers.h"

namespace sluice {

class Exchange;  // A run only carries a pointer to it, for the dataflow scheduler.

using Clock = std::chrono::steady_clock;

/// The vectors that a run needs. They are handed on empty, so that the next need not allocate them.
struct RunVectors {
  std::vector<Tensor> feeds, results;
  std::vector<VariableTable::NotedValue> former_values;
};

/// What all the runs of one executor share.
struct Resources {
  /// The graph must outlive this.
  Resources(const ExecutorOptions& options, const Graph& graph);

  const Schedule schedule;
  const int threads;
  const MemoryBudget::Owner memory;
  State state;
  VariableNames variable_names;
  /// Each run in progress takes its own, so that no run waits for another's threads.
  Pool<Workers> workers;
  Pool<RunVectors> vectors;
  /// How many runs have had a RunOptions::random_seed.
  std::atomic<std::uint64_t> seeded_runs = 0;
  Rendezvous* const rendezvous;
  /// Set when a run starts to use the rendezvous, and cleared only if that run succeeds.
  std::atomic<bool> is_rendezvous_taken = false;
};

/// Thrown to unwind a run's other threads once one of them has failed.
struct RunAborted {};

/// The context of a run: its limits, threads, observer and profile. Kernels get it as their
/// RunContext. Each nested function call has a Run of its own, one level deeper.
class Run final : public RunContext {
 public:
  /// The state that all the call levels of a run share.
  class Shared {
   public:
    Shared(Resources& resources, const RunOptions& options);
    Shared(const Shared&) = delete;
    Shared& operator=(const Shared&) = delete;
    ~Shared();

   private:
    friend class Run;

    Resources& resources_;
    const RunOptions& options_;
    Clock::time_point deadline_ = Clock::time_point::max();
    std::optional<RandomSeed> random_seed_;
    bool has_limits_ = false;
    bool may_block_ = true;
    Exchange* exchange_ = nullptr;
    std::atomic<bool> is_aborted_ = false;
    bool shares_short_jobs_ = true;
    std::atomic<std::int64_t> short_work_ = 0;
    std::unique_ptr<Workers> workers_;
    std::mutex profiling_;  // Guards the profile.
  };

  /// Throws Error if `call_depth` is past the limit.
  explicit Run(Shared& shared, int call_depth = 0, Tag place = {},
               std::string_view frame_of_block = {});
  static Run& of(const KernelCall& call) { return static_cast<Run&>(call.context()); }
  /// The context for a function that this level calls.
  Run deeper() const { return Run(shared_, call_depth_ + 1, place_); }
  /// The same level, for the kernel of a call that an observer is to see at `place`.
  Run at(Tag place) const { return Run(shared_, call_depth_, std::move(place)); }

  /// The same level, for a LoopBlock. The profile counts its time as that frame's.
  Run in_block_of(std::string_view frame) const { return Run(shared_, call_depth_, {}, frame); }

  int call_depth() const { return call_depth_; }
  /// The schedule that was asked for; but `dataflow` if the run is observed, and `sequential` in
  /// place of `automatic` on one thread.
  Schedule schedule() const { return schedule_; }
  /// Deep calls get just one, since sharing work at every level would overflow a worker's stack.
  int threads() const {
    constexpr int deepest_shared = 100;
    return call_depth_ > deepest_shared ? 1 : shared_.resources_.threads;
  }
  /// Which of them the calling thread is, from 0, while it does a job of Workers::share().
  int thread_index() const { return threads() == 1 ? 0 : Workers::current_index(); }
  /// Only for a run with several threads.
  Workers& workers();
  void parallel_for(std::int64_t count, const std::function<void(std::int64_t)>& piece) override;
  bool shares_short_job(std::int64_t pieces, std::int64_t cost) override;
  std::optional<RandomSeed> random_seed() const override { return shared_.random_seed_; }
  /// See SharingChooser. The first must be called before the run has other threads.
  void set_shares_short_jobs(bool shares) { shared_.shares_short_jobs_ = shares; }
  std::int64_t short_work() const { return shared_.short_work_.load(std::memory_order_relaxed); }
  /// The most threads that parallel_for() could keep busy since this was last called.
  int take_widest_split() { return widest_split_.exchange(1, std::memory_order_relaxed); }

  /// Throws Error if the run has timed out or been stopped, and RunAborted after abort().
  void check() const {
    if (shared_.is_aborted_.load(std::memory_order_relaxed)) throw RunAborted();
    if (shared_.has_limits_) check_limits();
  }
  void abort() { shared_.is_aborted_.store(true, std::memory_order_relaxed); }
  Clock::time_point deadline() const { return shared_.deadline_; }

  /// Tells whether a thread may sit and wait for an asynchronous op.
  bool may_block() const { return shared_.may_block_; }
  void forbid_blocking() { shared_.may_block_ = false; }
  /// Null unless the run is partitioned.
  Exchange* exchange() const { return shared_.exchange_; }
  void set_exchange(Exchange* exchange) { shared_.exchange_ = exchange; }

  /// Null unless the run is observed. ObservedScheduler keeps its hooks from running at once.
  Observer* observer() const { return shared_.options_.observer; }
  bool is_observed() const { return observer() != nullptr; }
  /// The enclosing calls, which prefix every tag that the observer is given.
  Tag& place() { return place_; }
  const Tag& place() const { return place_; }

  bool is_profiled() const { return shared_.options_.profile != nullptr; }
  /// Only for a run that is_profiled().
  void profile_call(std::string_view frame, std::string_view op, Clock::duration time);
  void profile_iterations(std::string_view frame, Schedule schedule, std::int64_t count,
                          bool is_compiled = false);

 private:
  void check_limits() const;
  void note_split(std::int64_t pieces);

  Shared& shared_;
  int call_depth_;
  Schedule schedule_;
  Tag place_;
  std::atomic<int> widest_split_ = 1;
  std::string_view frame_of_block_;
};

/// Rethrows the exception being handled, with the place where it happened. The node may be null.
/// Outside any loop the result is an Error; otherwise current_run_error() makes it one. RunAborted
/// passes through as it is.
[[noreturn]] void rethrow_at(const Node* node, const Tag& tag);
/// The exception being handled, as an Error with all the places that rethrow_at() has added.
Error current_run_error();

}  // namespace sluice

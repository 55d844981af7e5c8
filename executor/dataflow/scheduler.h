#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "executor/dataflow/completion_queue.h"
#include "executor/dataflow/evaluator.h"

namespace sluice {

/// Runs one frame instance, and the loops inside it, as jobs on the run's threads. A subclass
/// decides which thread fires each task. This class waits for answers, and reports failures.
///
/// An asynchronous task is taken up twice: once to start it, and once to finish it with its answer.
/// In between it is suspended, which is all that keeps its iteration open.
class Scheduler {
 public:
  struct Setup {
    const DataflowGraph& graph;
    int frame;
    /// The frame's inputs and outputs, and the Run.
    KernelCall& call;
    std::int64_t first_iteration = 0;
    /// Called, on any thread, after each answer.
    std::function<void()> wake = {};
  };

  explicit Scheduler(const Setup& setup);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  virtual ~Scheduler() = default;

  /// Tells whether the frame has ended. If not, it has only asynchronous kernels to wait for.
  bool advance();
  void run_to_end();

  FrameInstance& outermost() { return outermost_; }

 protected:
  /// The job of the calling thread, in each call of advance(). The first one starts the frame.
  virtual void lead(bool is_first) = 0;
  /// Called after each answer while there are jobs, if wakes_for_answers(). It must not block.
  virtual void on_answer() = 0;

  /// Only for a run with several threads; see Crew. A job that throws fails the run.
  void spawn(Job job) { crew_->spawn(guarded(std::move(job))); }
  void post(Job job) { crew_->post(guarded(std::move(job))); }

  KernelCall& call() const { return call_; }
  Run& run() const { return run_; }
  Evaluator evaluator_in(Run& context) const { return {graph_, call_, context}; }
  /// Null unless the frame is asynchronous.
  CompletionQueue* completions() { return completions_ ? &*completions_ : nullptr; }
  /// Crew::post() is not for the scheduler of a call, which only looks for answers between tasks.
  bool wakes_for_answers() const {
    return completions_ && run_.threads() > 1 && run_.call_depth() == 0;
  }
  std::optional<Answer> take_answer() { return completions_ ? fetch_answer() : std::nullopt; }

 private:
  void fire_all_that_is_ready();
  std::optional<Answer> fetch_answer();
  Job guarded(Job job);

  const ExecutableGraph& graph_;
  KernelCall& call_;
  Run& run_;
  FrameInstance outermost_;
  std::optional<CompletionQueue> completions_;
  bool has_started_ = false;
  Crew* crew_ = nullptr;

  std::mutex failing_;  // Guards the next two.
  std::exception_ptr failure_;
  bool is_aborted_ = false;
};

/// For a run with no observer: each thread passes its own tokens. See sharing_scheduler.cpp.
std::unique_ptr<Scheduler> sharing_scheduler(const Scheduler::Setup& setup);
/// For a run with one: one thread at a time passes them all. See observed_scheduler.cpp.
std::unique_ptr<Scheduler> observed_scheduler(const Scheduler::Setup& setup);

}  // namespace sluice

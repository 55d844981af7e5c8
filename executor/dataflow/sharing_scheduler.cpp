/// The scheduler of a run that nobody observes.
///
/// Each worker fires the tasks on its own agenda, and so follows the tokens that it sends. Handing
/// tasks to TBB costs a microsecond or two, so it does that only when they will pay for it:
///
/// - A costly task always does. Before a worker starts one, it spawns the others that it has.
/// - Smaller tasks go in batches, and only if a thread is idle. A small batch may lead to much
///   work. If it does not, the workers wait much longer before they try again, so a loop that gains
///   nothing from a second thread loses next to nothing.

#include <algorithm>
#include <atomic>
#include <vector>

#include "executor/dataflow/scheduler.h"

namespace sluice {
namespace {

using namespace std::chrono_literals;

/// Work is counted in expected times, since reading the clock would cost more than a firing.
constexpr Cost::Time firing_cost = 20ns;
/// A worker that has only light tasks looks up from them after this much work.
constexpr Cost::Time longest_streak = 40us;
/// The most work that a worker does before it tries sharing a small batch again. A try wakes a
/// thread, which then spins for about a millisecond, and may be sharing this one's core.
constexpr Cost::Time most_patience = 16ms;

/// The light tasks that a worker has fired since its last heavier one.
struct Streak {
  Cost::Time work{}, limit = longest_streak;
  std::int64_t firings = 0;
};

class SharingScheduler final : public Scheduler {
 public:
  explicit SharingScheduler(const Setup& setup) : Scheduler(setup), workers_(run().threads()) {}

 private:
  class Worker;

  void lead(bool is_first) override;
  void on_answer() override;

  /// Calls use(worker) with this thread's Worker, or with a new one if that is in use: a kernel
  /// that waits in TBB may take up another job.
  template <class F>
  void with_own_worker(F use);
  /// Counts a new job, which will fire these tasks and all that they lead to.
  Job job_for(std::vector<Task> tasks);
  bool has_idle_thread() const { return jobs_.load(std::memory_order_relaxed) < run().threads(); }
  /// Only a job can start another, unless an answer can.
  bool has_one_job() const {
    return !wakes_for_answers() && jobs_.load(std::memory_order_acquire) == 1;
  }
  void adjust_patience(bool has_paid);
  /// Between these two calls, a job takes no answers.
  void look_away();
  void look_back();

  /// One for each of the arena's threads, made when that first has a job.
  std::vector<std::unique_ptr<Worker>> workers_;
  /// The jobs that are running or waiting for a thread, and those that will soon look for answers.
  alignas(64) std::atomic<int> jobs_ = 0;
  std::atomic<int> attentive_ = 0;
  std::atomic<Cost::Time>& patience_ = outermost().layout().patience;
};

class alignas(64) SharingScheduler::Worker {
 public:
  explicit Worker(SharingScheduler& scheduler)
      : scheduler_(scheduler),
        run_(scheduler.run()),
        router_(scheduler.call(), agenda_),
        evaluator_(scheduler.evaluator_in(run_)) {}

  void start() { router_.start(scheduler_.outermost()); }

  /// Does a whole job.
  void work(std::span<const Task> tasks) {
    look_up();
    note_move(tasks);
    for (const Task& task : tasks) agenda_.add(task);
    for (;;) {
      fire_light_tasks();
      if (finish_an_answered_task()) continue;
      // Ending an iteration may open another, whose light tasks come first.
      router_.turn_to(agenda_.next_heavy_iteration());
      if (agenda_.has_light()) continue;
      if (agenda_.next_heavy_iteration() == nullptr) break;
      streak_ = {};
      fire_heavy_task();
    }
    scheduler_.look_away();
    // Whichever half of a shared job ends first shows how long the two overlapped.
    if (scheduler_.jobs_ > 1 && break_even_ > Cost::Time())
      scheduler_.adjust_patience(work_ >= break_even_);
  }

 private:
  void fire(const Task& task) {
    router_.turn_to(task.iteration);
    if (!Evaluator::awaits_answer(task)) return router_.finish(task, evaluator_.evaluate(task));
    router_.suspend(task);
    evaluator_.start(task, *scheduler_.completions());
  }

  bool finish_an_answered_task() {
    std::optional<Answer> answer = scheduler_.take_answer();
    if (!answer) return false;
    const Task task = answer->task;
    router_.turn_to(task.iteration);
    router_.finish(task, evaluator_.accept(*std::move(answer)));
    return true;
  }

  /// The executor's inner loop, into which all the firing rules are inlined.
  [[gnu::flatten]] void fire_light_tasks() {
    while (agenda_.has_light()) {
      const Task task = agenda_.pop_light();
      streak_.work += firing_cost + cost_of(task);
      ++streak_.firings;
      fire(task);
      if (streak_.work >= streak_.limit) end_streak();
    }
  }

  void fire_heavy_task() { agenda_.medium_count() == 0 ? fire_costly_task() : fire_medium_task(); }

  void fire_medium_task() {
    const Task task = agenda_.pop_heavy();
    const Cost::Time cost = cost_of(task);
    const std::size_t half = (agenda_.medium_count() + 1) / 2;
    if (static_cast<std::int64_t>(half) * cost >= break_even_for(task) ||
        work_ >= scheduler_.patience_.load(std::memory_order_relaxed)) {
      look_up();
      share_costly_tasks();
      if (half > 0 && scheduler_.has_idle_thread()) share(agenda_.take_medium(half));
    }
    work_ += cost;
    fire(task);
  }

  void fire_costly_task() {
    const Task task = agenda_.pop_heavy();
    look_up();
    share_costly_tasks();
    scheduler_.look_away();
    work_ += cost_of(task);
    fire(task);
    scheduler_.look_back();
  }

  /// Throws if the run is to stop, and sees whether other workers are still at work.
  void look_up() {
    run_.check();
    router_.set_alone(scheduler_.has_one_job());
  }

  /// Attends to whatever a streak of light tasks has kept waiting.
  [[gnu::noinline]] void end_streak() {
    look_up();
    work_ += streak_.work;
    while (finish_an_answered_task()) continue;
    share_costly_tasks();
    if (scheduler_.has_idle_thread()) share(agenda_.take_medium(agenda_.medium_count()));
    while (scheduler_.has_idle_thread() && share(agenda_.take_independent_loop())) continue;
    const auto half = static_cast<std::int64_t>(agenda_.light_count() / 2);
    if (half * streak_.work / streak_.firings >= Cost::costly && scheduler_.has_idle_thread()) {
      share(agenda_.take_light(half));
    }
    // Otherwise an endless loop would hide the failure of a node beside it.
    if (agenda_.next_heavy_iteration() != nullptr) fire_heavy_task();
    // Looking for a loop reads every NextIteration, of which deep nests have a great many.
    const auto looked_at = static_cast<std::int64_t>(agenda_.crossing_count());
    streak_ = {.limit = longest_streak + 16 * looked_at * firing_cost};
  }

  /// Each gets a TBB task, even if no thread is idle, so that the first to be free can steal it.
  void share_costly_tasks() {
    while (run_.threads() > 1 && agenda_.costly_count() > 0) share({agenda_.take_costly()});
  }

  /// Tells whether there were any.
  bool share(std::vector<Task> tasks) {
    if (tasks.empty()) return false;
    router_.turn_to(nullptr);
    router_.set_alone(false);
    note_move(tasks);
    scheduler_.spawn(scheduler_.job_for(std::move(tasks)));
    return true;
  }

  void note_move(std::span<const Task> tasks) {
    work_ = {};
    break_even_ = tasks.empty() ? Cost::Time() : break_even_for(tasks.front());
  }

  SharingScheduler& scheduler_;
  Run& run_;
  Agenda agenda_;
  TokenRouter router_;
  Evaluator evaluator_;
  Streak streak_;
  /// Since it was last given tasks, or gave some: the work done, and how much would repay the move.
  Cost::Time work_{}, break_even_{};
};

template <class F>
void SharingScheduler::with_own_worker(F use) {
  // This acquires what another thread wrote to the worker while it had this place in the arena.
  jobs_.load(std::memory_order_acquire);
  std::unique_ptr<Worker>& place = workers_.at(run().thread_index());
  std::unique_ptr<Worker> worker = place ? std::move(place) : std::make_unique<Worker>(*this);
  use(*worker);
  place = std::move(worker);
}

void SharingScheduler::lead(bool is_first) {
  const Job job = job_for({});
  if (is_first) with_own_worker([](Worker& worker) { worker.start(); });
  job();
}

Job SharingScheduler::job_for(std::vector<Task> tasks) {
  jobs_.fetch_add(1, std::memory_order_relaxed);
  look_back();
  return [this, tasks = std::move(tasks)] {
    with_own_worker([&](Worker& worker) { worker.work(tasks); });
    jobs_.fetch_sub(1, std::memory_order_acq_rel);
  };
}

void SharingScheduler::adjust_patience(bool has_paid) {
  const Cost::Time longer = 4 * patience_.load(std::memory_order_relaxed) + Cost::costly;
  patience_.store(has_paid ? Cost::Time() : std::min(longer, most_patience),
                  std::memory_order_relaxed);
}

// Workers look for answers between tasks. So an answer needs a new job only if they are all in the
// middle of costly ones.

void SharingScheduler::on_answer() {
  if (attentive_ == 0) post(job_for({}));
}

void SharingScheduler::look_away() {
  if (wakes_for_answers() && --attentive_ == 0 && completions()->has_answer()) spawn(job_for({}));
}

void SharingScheduler::look_back() {
  if (wakes_for_answers()) ++attentive_;
}

}  // namespace

std::unique_ptr<Scheduler> sharing_scheduler(const Scheduler::Setup& setup) {
  return std::make_unique<SharingScheduler>(setup);
}

}  // namespace sluice

#include "executor/dataflow/scheduler.h"

#include "executor/transport/exchange.h"

namespace sluice {

Scheduler::Scheduler(const Setup& setup)
    : graph_(setup.graph.executable()),
      call_(setup.call),
      run_(Run::of(setup.call)),
      outermost_(setup.graph.layout(setup.frame), nullptr, setup.first_iteration) {
  if (graph_.is_asynchronous(setup.frame)) completions_.emplace(setup.wake);
}

bool Scheduler::advance() {
  do {
    fire_all_that_is_ready();
    if (!completions_ || completions_->is_drained()) return true;
    run_.check();
    if (Exchange* exchange = run_.exchange()) {
      exchange->deliver_until(run_, [&] { return completions_->has_answer(); });
    }
  } while (completions_->has_answer());
  return false;
}

void Scheduler::run_to_end() {
  // A thread that waits for an asynchronous op looks this often at whether the run should stop.
  constexpr std::chrono::milliseconds check_interval(10);
  while (!advance()) completions_->block_for(check_interval);
}

void Scheduler::fire_all_that_is_ready() {
  const Job first_job = guarded([this] { lead(!std::exchange(has_started_, true)); });
  if (run_.threads() == 1) {
    first_job();
  } else {
    run_.workers().share([&](Crew& crew) {
      crew_ = &crew;
      if (!wakes_for_answers()) return first_job();
      completions_->listen([this] { on_answer(); });
      first_job();
      crew.wait();
      completions_->listen({});
    });
  }
  const std::scoped_lock lock(failing_);
  if (failure_) std::rethrow_exception(failure_);
  if (is_aborted_) throw RunAborted();
}

std::optional<Answer> Scheduler::fetch_answer() {
  std::optional<Answer> answer = completions_->take();
  if (answer || run_.exchange() == nullptr) return answer;
  run_.exchange()->deliver();
  return completions_->take();
}

Job Scheduler::guarded(Job job) {
  return [this, job = std::move(job)] {
    try {
      job();
    } catch (const RunAborted&) {
      const std::scoped_lock lock(failing_);
      is_aborted_ = true;
    } catch (...) {
      run_.abort();
      const std::scoped_lock lock(failing_);
      if (!failure_) failure_ = std::current_exception();
    }
  };
}

}  // namespace sluice

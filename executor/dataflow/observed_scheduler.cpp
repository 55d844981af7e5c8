/// The scheduler of an observed run.
///
/// Hooks must never run at once, and each must run before the tokens that it reports are used. So
/// routing is a *strand*: one thread at a time passes every token, in the order of their arrival,
/// and calls the hooks. Kernels that are not light run as jobs. A job that finds the strand busy
/// leaves its result there and goes on, so a slow hook holds up no other thread, and needs no lock.

#include <atomic>
#include <deque>
#include <mutex>
#include <vector>

#include "core/graph/graph_data.h"
#include "executor/dataflow/scheduler.h"

namespace sluice {
namespace {

/// A task that has been evaluated, with all that Observer::node_fired() is told.
struct Evaluated {
  Task task;
  std::vector<Tensor> inputs, outputs;
  Clock::time_point start, end;
  int worker = 0;
};

class ObservedScheduler final : public Scheduler {
 public:
  using Scheduler::Scheduler;

 private:
  void lead(bool is_first) override {
    if (is_first) router_.start(outermost());
    route();
  }

  void on_answer() override {
    post([this] { route(); });
  }

  /// Routes all that there is, or has the thread that is routing go round once more.
  void route() {
    if (requests_++ != 0) return;
    for (int served = 1; served != 0; served = requests_ -= served) {
      while (take_a_step()) router_.turn_to(nullptr);
    }
  }

  bool take_a_step() {
    run().check();
    // An endless loop of light tasks must not keep the others' results waiting.
    constexpr int longest_streak = 256;
    if ((!agenda_.has_light() || ++steps_ % longest_streak == 0) && finish_a_result()) return true;
    if (!agenda_.has_light()) return false;
    fire(agenda_.pop_light());
    return true;
  }

  bool finish_a_result() {
    if (std::optional<Answer> answer = take_answer()) {
      const Task task = answer->task;
      finish(record(task, [&] { return evaluator_.accept(*std::move(answer)); }));
    } else if (std::optional<Evaluated> evaluated = take_evaluated()) {
      finish(*std::move(evaluated));
    } else {
      return false;
    }
    return true;
  }

  void fire(const Task& task) {
    if (Evaluator::awaits_answer(task)) return evaluator_.start(task, *completions());
    if (!task.is_dead() && is_functional(role_of(task.vertex->node()))) return fire_call(task);
    if (run().threads() == 1 || cost_of(task) < Cost::medium) {
      return finish(record(task, [&] { return evaluator_.evaluate(task); }));
    }
    spawn([this, task] {
      Evaluator evaluator = evaluator_in(run());
      leave(record(task, [&] { return evaluator.evaluate(task); }));
      route();
    });
  }

  /// The function's own scheduler calls hooks too, so it runs on the strand.
  void fire_call(const Task& task) {
    Tag place = observed_tag_of(*task.iteration, run());
    place.push_back({task.vertex->node().name(), 0});
    Run caller = run().at(std::move(place));
    Evaluator evaluator = evaluator_in(caller);
    finish(record(task, [&] { return evaluator.evaluate(task); }));
  }

  template <class F>
  Evaluated record(const Task& task, F evaluate) {
    std::vector<Tensor> inputs(task.inputs().begin(), task.inputs().end());
    std::vector<Tensor> outputs(task.vertex->output_count);
    const Clock::time_point start = Clock::now();
    const Outputs given = evaluate();
    const Clock::time_point end = Clock::now();
    const std::size_t count = std::min(given.tokens.size(), outputs.size());
    std::ranges::move(given.tokens.first(count), outputs.begin() + given.first_port);
    discard_tokens(given.tokens);
    return {task, std::move(inputs), std::move(outputs), start, end, run().thread_index()};
  }

  void finish(Evaluated firing) {
    const Task& task = firing.task;
    try {
      const Tag tag = observed_tag_of(*task.iteration, run());
      run().observer()->node_fired({task.vertex->node(), tag, task.is_dead(), firing.inputs,
                                    firing.outputs, firing.start, firing.end, firing.worker});
    } catch (...) {
      rethrow_at(&task.vertex->node(), tag_of(*task.iteration));
    }
    router_.turn_to(task.iteration);
    router_.finish(task, {firing.outputs, task.is_dead()});
  }

  void leave(Evaluated evaluated) {
    const std::scoped_lock lock(mutex_);
    evaluated_.push_back(std::move(evaluated));
  }

  std::optional<Evaluated> take_evaluated() {
    const std::scoped_lock lock(mutex_);
    if (evaluated_.empty()) return std::nullopt;
    Evaluated oldest = std::move(evaluated_.front());
    evaluated_.pop_front();
    return oldest;
  }

  /// The calls of route() that have not been served. Whoever makes the first serves them all.
  std::atomic<int> requests_ = 0;
  // Only the strand uses these.
  std::int64_t steps_ = 0;
  Agenda agenda_{/*keeps_order=*/true};
  TokenRouter router_{call(), agenda_};
  Evaluator evaluator_ = evaluator_in(run());

  std::mutex mutex_;  // Guards evaluated_.
  std::deque<Evaluated> evaluated_;
};

}  // namespace

std::unique_ptr<Scheduler> observed_scheduler(const Scheduler::Setup& setup) {
  return std::make_unique<ObservedScheduler>(setup);
}

}  // namespace sluice

#include "executor/dataflow/scheduler.h"

#include <deque>
#include <exception>
#include <optional>

#include <oneapi/tbb/spin_mutex.h>

#include "core/support/errors.h"
#include "executor/dataflow/completion_queue.h"
#include "executor/dataflow/firing_rules.h"
#include "executor/transport/exchange.h"

namespace sluice {
namespace {

/// Anything quicker than this is not worth handing to another thread.
constexpr std::chrono::nanoseconds costly_time(3000);
/// Cheap kernels are timed in one iteration of this many, since reading the clock costs as much.
constexpr std::int64_t timing_interval = 32;
/// A thread that waits for an asynchronous op looks this often at whether the run should stop.
constexpr std::chrono::milliseconds check_interval(10);

bool is_costly(const Task& task) {
  return !task.is_dead && task.operation->role == Role::ordinary &&
         !task.operation->is_asynchronous && task.operation->cost.get(costly_time) >= costly_time;
}

/// Decides which thread fires each task that the firing rules make ready, and when.
///
/// A thread keeps the cheap tasks that it makes ready, and one costly task that follows on in the
/// same iteration, whose inputs are in its cache. Other costly tasks queue for any thread, oldest
/// first, so that iterations end in the order that lets new ones begin.
///
/// An asynchronous task is taken up twice: once to start it, and once to fire it with its answer.
/// In between it is unfinished, which is all that keeps its iteration open.
class Scheduler {
 public:
  Scheduler(const DataflowGraph& graph, int frame, KernelCall& call, std::int64_t first_iteration,
            std::function<void()> wake = {})
      : graph_(graph.executable()),
        dataflow_(graph),
        call_(call),
        run_(Run::of(call)),
        router_(graph, call) {
    if (graph_.is_asynchronous(frame)) completions_.emplace(std::move(wake));
    router_.start(frame, first_iteration);
    shared_.assign(router_.ready().begin(), router_.ready().end());
    router_.ready().clear();
  }

  /// Tells whether the frame has ended. If not, it has only asynchronous kernels to wait for.
  bool advance() {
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

  void run_to_end() {
    while (!advance()) completions_->block_for(check_interval);
  }

 private:
  /// One thread's private queues and buffers.
  struct Worker {
    const Workers::Recruit& recruit;
    std::deque<Task> cheap = {};
    std::optional<Task> costly = {};
    std::vector<Tensor> outputs = {};
    /// Set while its task is an asynchronous one that has been answered.
    std::optional<Answer> answer = {};
  };

  void fire_all_that_is_ready() {
    working_ = 1;
    if (run_.threads() == 1) {
      work([] {});
    } else {
      run_.workers().share([&](const Workers::Recruit& recruit) { work(recruit); });
    }
    const std::scoped_lock lock(mutex_);
    if (failure_) std::rethrow_exception(failure_);
    if (is_aborted_) throw RunAborted();
  }

  void work(const Workers::Recruit& recruit) noexcept {
    try {
      Worker worker{recruit};
      // With one queue all tokens move at one pace, and no loop runs on before its sources fire.
      if (ignores_costs_) worker.cheap.swap(shared_);
      while (const std::optional<Task> task = next_task(worker)) {
        if (task->operation->is_asynchronous && !worker.answer && start(*task)) continue;
        fire(*task, worker);
        finish(*task, worker);
      }
    } catch (const RunAborted&) {
      const std::scoped_lock lock(mutex_);
      is_aborted_ = true;
    } catch (...) {
      run_.abort();
      const std::scoped_lock lock(mutex_);
      if (!failure_) failure_ = std::current_exception();
    }
  }

  std::optional<Task> next_task(Worker& worker) {
    const auto pop = [](std::deque<Task>& queue) {
      const Task task = queue.front();
      queue.pop_front();
      return task;
    };
    if (!worker.cheap.empty()) return pop(worker.cheap);
    if (completions_ && take_answer(worker)) return worker.answer->task;
    if (worker.costly) return std::exchange(worker.costly, std::nullopt);
    std::unique_lock lock(mutex_);
    if (shared_.empty()) {
      --working_;
      return std::nullopt;
    }
    const Task task = pop(shared_);
    unlock_and_recruit(lock, worker);
    return task;
  }

  void finish(const Task& task, Worker& worker) {
    std::unique_lock lock(mutex_);
    router_.finish(task, worker.outputs);
    for (const Task& next : router_.ready()) {
      if (ignores_costs_ || !is_costly(next)) {
        worker.cheap.push_back(next);
      } else if (!worker.costly && next.iteration == task.iteration && is_worth_following(task)) {
        worker.costly = next;
      } else {
        shared_.push_back(next);
      }
    }
    router_.ready().clear();
    if (!worker.cheap.empty() || worker.costly) unlock_and_recruit(lock, worker);
  }

  /// A thread stays with an iteration in which it has just computed something sizeable.
  static bool is_worth_following(const Task& task) {
    return task.operation->cost.get() >= costly_time / 4;
  }

  /// Called by a thread that has work of its own, so that whatever is queued needs another.
  void unlock_and_recruit(std::unique_lock<tbb::spin_mutex>& lock, const Worker& worker) {
    const bool needs_help = !shared_.empty() && working_ < run_.threads();
    if (needs_help) ++working_;
    lock.unlock();
    if (needs_help) worker.recruit();
  }

  /// Starts an asynchronous task, and tells whether it has an answer to wait for.
  bool start(const Task& task) try {
    const Operation& operation = *task.operation;
    const std::span<Tensor> inputs = router_.inputs_of(task);
    run_.check();
    if (operation.role == Role::send) {
      exchange().send(*operation.node, router_.tag_of(*task.iteration), inputs[0]);
      return false;
    }
    if (task.is_dead) return false;
    if (operation.role == Role::receive) {
      exchange().receive(*operation.node, router_.tag_of(*task.iteration),
                         completions_->begin(task));
    } else {
      std::vector<Tensor> kept;  // The kernel may hold them for longer than a borrowed feed lasts.
      for (const Tensor& input : inputs) kept.push_back(input.owned());
      operation.traits().start(std::move(kept), completions_->begin(task));
    }
    return true;
  } catch (...) {
    rethrow_at(task.operation->node, router_.tag_of(*task.iteration));
  }

  Exchange& exchange() {
    if (run_.exchange() == nullptr) throw Error("it can run only as part of a partitioned run");
    return *run_.exchange();
  }

  bool take_answer(Worker& worker) {
    worker.answer = completions_->take();
    if (!worker.answer && run_.exchange() != nullptr) {
      run_.exchange()->deliver();
      worker.answer = completions_->take();
    }
    return worker.answer.has_value();
  }

  /// Leaves the worker a tensor for each output: one without a value if it is dead.
  void fire(const Task& task, Worker& worker) {
    std::vector<Tensor>& outputs = worker.outputs;
    const Node* node = task.operation->node;
    const std::span<Tensor> inputs = router_.inputs_of(task);
    outputs.clear();
    outputs.resize(node != nullptr ? node->output_count() : task.loop->has_exited.size());
    try {
      run_.check();
      if (worker.answer) outputs = outputs_in(*std::exchange(worker.answer, std::nullopt));
      if (run_.is_observed()) {
        fire_observed(task, inputs, outputs);
      } else if (!task.is_dead) {
        compute(task, inputs, outputs);
      }
    } catch (...) {
      rethrow_at(node, router_.tag_of(*task.iteration));
    }
    for (Tensor& input : inputs) input = Tensor();
  }

  void fire_observed(const Task& task, std::span<Tensor> inputs, std::span<Tensor> outputs) {
    const std::vector<Tensor> given(inputs.begin(), inputs.end());
    const Node& node = *task.operation->node;
    const Tag tag = router_.observed_tag_of(*task.iteration);
    const Clock::time_point start = Clock::now();
    if (!task.is_dead && is_functional(role_of(node))) {
      Run caller = run_.at(tag);
      caller.place().push_back({node.name(), 0});
      KernelCall call(caller, inputs.data(), graph_.input_slots(inputs.size()), outputs);
      task.operation->run(call, outputs);
    } else if (!task.is_dead) {
      compute(task, inputs, outputs);
    }
    const Firing firing{
        node,    tag,   task.is_dead, given,
        outputs, start, Clock::now(), run_.threads() == 1 ? 0 : Workers::current_index()};
    run_.tell_observer([&](Observer& observer) { observer.node_fired(firing); });
  }

  void compute(const Task& task, std::span<Tensor> inputs, std::span<Tensor> outputs) {
    const Operation& operation = *task.operation;
    if (operation.is_asynchronous) return;  // Its answer has given the outputs.
    if (operation.role == Role::ordinary || operation.role == Role::constant) {
      call_kernel(task, inputs, outputs);
    } else if (operation.role == Role::argument) {
      outputs[0] = call_.take(dataflow_.info(*operation.node).position);
    } else {
      fire_primitive(task, inputs, outputs);
    }
  }

  void call_kernel(const Task& task, std::span<Tensor> inputs, std::span<Tensor> outputs) {
    KernelCall call(run_, inputs.data(), graph_.input_slots(inputs.size()), outputs);
    if (!is_costly(task) && task.iteration->number % timing_interval != 0 && !run_.is_profiled()) {
      return task.operation->run(call, outputs);
    }
    const Clock::time_point start = Clock::now();
    task.operation->run(call, outputs);
    const Clock::duration time = Clock::now() - start;
    task.operation->record_time(time);
    if (!run_.is_profiled()) return;
    run_.profile_call(graph_.frames()[task.iteration->instance->frame].name, task.operation->name,
                      time);
  }

  const ExecutableGraph& graph_;
  const DataflowGraph& dataflow_;
  KernelCall& call_;
  Run& run_;
  /// Costs are measured, so they would make the order that an observer sees vary.
  const bool ignores_costs_ = run_.is_observed() && run_.threads() == 1;

  /// Only if the frame is asynchronous.
  std::optional<CompletionQueue> completions_;

  tbb::spin_mutex mutex_;  // Guards all that follows. No kernel runs under it.
  TokenRouter router_;
  std::deque<Task> shared_;
  int working_ = 1;
  std::exception_ptr failure_;
  bool is_aborted_ = false;
};

}  // namespace

void run_dataflow(const DataflowGraph& graph, int frame, KernelCall& call,
                  std::int64_t first_iteration) {
  if (graph.executable().is_asynchronous(frame) && !Run::of(call).may_block()) {
    throw error("the function '{}' has an asynchronous op, and as a call it would hold its thread",
                graph.executable().function().name)
        .with_fix("let it be inlined, or use a blocking run");
  }
  // It goes on the heap, since recursive calls may nest a thousand schedulers.
  std::make_unique<Scheduler>(graph, frame, call, first_iteration)->run_to_end();
}

std::function<bool()> start_dataflow(const DataflowGraph& graph, KernelCall& call,
                                     std::function<void()> wake) {
  return [scheduler = std::make_shared<Scheduler>(graph, Frame::root, call, 0, std::move(wake))] {
    return scheduler->advance();
  };
}

}  // namespace sluice

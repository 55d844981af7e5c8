#include "executor/dataflow/agenda.h"

namespace sluice {
namespace {

/// A loop that has made this many trips is likely to make as many again.
constexpr std::int64_t long_run = 32;

/// The innermost long-running loop around a task, or null.
const FrameInstance* long_loop_of(const Task& task) {
  const Iteration* at = task.iteration;
  while (at != nullptr && at->number < long_run) at = at->instance.parent();
  return at != nullptr ? &at->instance : nullptr;
}

bool is_within(const FrameInstance* inner, const FrameInstance* outer) {
  while (inner != outer && inner->parent() != nullptr) inner = &inner->parent()->instance;
  return inner == outer;
}

/// A long-running loop that is neither inside nor around that of the first task, or null.
const FrameInstance* second_long_loop(const TaskQueue& tasks) {
  const FrameInstance* const first = tasks.empty() ? nullptr : long_loop_of(tasks[0]);
  for (std::size_t i = 1; first != nullptr && i < tasks.size(); ++i) {
    const FrameInstance* const loop = long_loop_of(tasks[i]);
    if (loop != nullptr && !is_within(loop, first) && !is_within(first, loop)) return loop;
  }
  return nullptr;
}

}  // namespace

void Agenda::add_heavy(Task task) {
  // A few medium tasks take turns, so that there are enough to divide into two lasting halves.
  constexpr std::size_t enough = 16;
  const bool is_costly = cost_of(task) >= break_even_for(task);
  TaskQueue& queue = is_costly ? costly_ : medium_;
  const bool follows = task.iteration == followed_ && (is_costly || queue.size() >= enough);
  follows ? queue.push_front(task) : queue.push_back(task);
}

Iteration* Agenda::next_heavy_iteration() const {
  const TaskQueue& queue = medium_.empty() ? costly_ : medium_;
  return queue.empty() ? nullptr : queue[0].iteration;
}

Task Agenda::pop_heavy() {
  const Task task = (medium_.empty() ? costly_ : medium_).pop_front();
  followed_ = task.iteration;
  return task;
}

std::vector<Task> Agenda::take_medium(std::size_t count) {
  std::vector<Task> taken(count);
  while (count > 0) taken[--count] = medium_.pop_back();
  return taken;
}

std::vector<Task> Agenda::take_light(std::size_t count) {
  std::vector<Task> taken(count);
  for (Task& task : taken) task = light_.pop_front();
  return taken;
}

std::vector<Task> Agenda::take_independent_loop() {
  const FrameInstance* const given = second_long_loop(crossing_);
  std::vector<Task> taken;
  if (given == nullptr) return taken;
  for (TaskQueue* queue : {&light_, &crossing_}) {
    for (std::size_t left = queue->size(); left > 0; --left) {
      const Task task = queue->pop_front();
      long_loop_of(task) == given ? taken.push_back(task) : queue->push_back(task);
    }
  }
  return taken;
}

}  // namespace sluice

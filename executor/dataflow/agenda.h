#pragma once

#include <vector>

#include "executor/dataflow/task_queue.h"

namespace sluice {

/// The expected time of a task's kernel. One that has never been timed may be costly.
inline Cost::Time cost_of(const Task& task) {
  if (task.vertex->is_always_cheap || task.is_dead()) return {};
  return task.vertex->operation->cost.get(Cost::costly);
}

/// How much work must go with a task to another core, for the move to pay.
inline Cost::Time break_even_for(const Task& task) {
  return Cost::costly + task.vertex->operation->cost.moving_time();
}

/// The ready tasks of one worker, which no other thread sees. They fire in this order:
///
/// 1. *Light* tasks, the newest first, so that a token is used while it is in the cache.
/// 2. NextIterations, the oldest first. So a loop of light tasks has few iterations open, while one
///    with heavier tasks opens all that it may before they start, and they can overlap.
/// 3. *Medium* tasks, and then *costly* ones. Those in the iteration of the last one come first,
///    since their inputs are in the cache; then the oldest, whose end lets new iterations open.
///    While there are only a few medium tasks, they simply take turns.
class Agenda {
 public:
  /// An agenda that `keeps_order` ignores costs, and puts every task in the queue of pop_light().
  explicit Agenda(bool keeps_order = false) : keeps_order_(keeps_order) {}

  void add(const Task& task) {
    const bool crosses = task.vertex->role == Role::next_iteration && !task.is_dead();
    if (crosses || keeps_order_) return crossing_.push_back(task);
    if (cost_of(task) >= Cost::medium) return add_heavy(task);
    light_.push_back(task);
  }

  /// Light tasks and NextIterations.
  bool has_light() const { return !light_.empty() || !crossing_.empty(); }
  Task pop_light() { return light_.empty() ? crossing_.pop_front() : light_.pop_back(); }

  /// The iteration of the task that pop_heavy() would give; null if there is none.
  Iteration* next_heavy_iteration() const;
  Task pop_heavy();

  std::size_t light_count() const { return light_.size(); }
  std::size_t crossing_count() const { return crossing_.size(); }
  std::size_t medium_count() const { return medium_.size(); }
  std::size_t costly_count() const { return costly_.size(); }

  // These remove tasks for another worker, and prefer those that this one would reach last.
  Task take_costly() { return costly_.pop_front(); }
  std::vector<Task> take_medium(std::size_t count);
  std::vector<Task> take_light(std::size_t count);
  /// The tasks of a long-running loop, if another such loop would remain; otherwise none.
  std::vector<Task> take_independent_loop();

 private:
  void add_heavy(Task task);

  const bool keeps_order_;
  TaskQueue light_, crossing_, medium_, costly_;
  const Iteration* followed_ = nullptr;
};

}  // namespace sluice

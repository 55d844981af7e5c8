#pragma once

#include <cstddef>
#include <vector>

#include "executor/dataflow/iterations.h"

namespace sluice {

/// A double-ended queue in a ring that only grows. std::deque allocates as it moves along, and the
/// library containers take a task by reference, which keeps it out of registers.
class TaskQueue {
 public:
  bool empty() const { return front_ == back_; }
  std::size_t size() const { return back_ - front_; }
  const Task& operator[](std::size_t index) const { return ring_[(front_ + index) & mask_]; }

  void push_back(Task task) {
    if (size() == ring_size_) grow();
    put(task, back_++);
  }
  void push_front(Task task) {
    if (size() == ring_size_) grow();
    put(task, --front_);
  }
  Task pop_back() { return get(--back_); }
  Task pop_front() { return get(front_++); }

 private:
  void put(Task task, std::size_t position) {
    Task& place = ring_[position & mask_];
    place.iteration = task.iteration;
    place.vertex = task.vertex;
    place.live_input = task.live_input;
  }
  Task get(std::size_t position) const {
    const Task& place = ring_[position & mask_];
    return {place.iteration, place.vertex, place.live_input};
  }
  [[gnu::noinline]] void grow() {
    std::vector<Task> larger(ring_size_ == 0 ? 16 : 2 * ring_size_);
    const std::size_t count = size();
    for (std::size_t i = 0; i < count; ++i) larger[i] = (*this)[i];
    ring_.swap(larger);
    ring_size_ = ring_.size();
    mask_ = ring_size_ - 1;
    front_ = 0;
    back_ = count;
  }

  std::vector<Task> ring_;
  /// The positions wrap round freely, since the size of the ring is a power of two.
  std::size_t ring_size_ = 0, mask_ = 0, front_ = 0, back_ = 0;
};

}  // namespace sluice

#pragma once

#include <atomic>

namespace sluice {

/// Repeats the orderings that TBB gives to a task, so that ThreadSanitizer can see them even though
/// TBB was built without it.
class Handover {
 public:
  /// A task that calls `work`, which must outlive it, after all that this thread has done so far.
  template <class F>
  auto task(const F& work) {
    started_.fetch_add(1, std::memory_order_release);
    return [this, &work] {
      started_.load(std::memory_order_acquire);
      work();
      finished_.fetch_add(1, std::memory_order_release);
    };
  }

  /// Puts what this thread does next after the tasks that have finished.
  void collect() const { finished_.load(std::memory_order_acquire); }

 private:
  std::atomic<unsigned> started_ = 0, finished_ = 0;
};

}  // namespace sluice

#pragma once

#include <atomic>

namespace sluice {

/// Shows ThreadSanitizer that a TBB task runs after the code that spawns it, and before the code
/// that waits for it. TBB guarantees both, but Debian's build of it is not instrumented.
///
/// Create the fence before spawning the tasks, and destroy it after waiting for them.
class TsanFence {
 public:
  ~TsanFence() { finished_.load(std::memory_order_acquire); }

  /// The body of a task that calls `work`, which must outlive it.
  template <class F>
  auto wrap(const F& work) {
    started_.fetch_add(1, std::memory_order_release);
    return [this, &work](auto... arguments) {
      started_.load(std::memory_order_acquire);
      const Release on_return_or_throw{finished_};
      work(arguments...);
    };
  }

 private:
  struct Release {
    std::atomic<unsigned>& count;
    ~Release() { count.fetch_add(1, std::memory_order_release); }
  };

  std::atomic<unsigned> started_ = 0, finished_ = 0;
};

}  // namespace sluice

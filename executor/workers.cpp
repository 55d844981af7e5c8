#include "executor/workers.h"

#include <algorithm>
#include <atomic>
#include <exception>

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

namespace sluice {
namespace {

/// Repeats an ordering that TBB provides, in a way that ThreadSanitizer can see even if TBB was
/// built without it: what a thread did before send() comes before what follows a later receive().
class Handover {
 public:
  void send() { count_.fetch_add(1, std::memory_order_release); }
  void receive() const { count_.load(std::memory_order_acquire); }

 private:
  std::atomic<unsigned> count_ = 0;
};

}  // namespace

int usable_threads(int wanted) {
  if (wanted == 1) return 1;
  using tbb::global_control;
  const auto limit =
      static_cast<int>(global_control::active_value(global_control::max_allowed_parallelism));
  return wanted == 0 ? limit : std::min(wanted, limit);
}

struct Workers::Arena : tbb::task_arena {
  using task_arena::task_arena;
};

Workers::Workers(int threads) : threads_(threads), arena_(std::make_unique<Arena>(threads)) {}

Workers::~Workers() = default;

void Workers::share(const std::function<void(const Recruit&)>& job) {
  Handover started;
  Handover finished;
  arena_->execute([&] {
    // While it waits, this thread helps with this job only, and so is never held up by another.
    tbb::this_task_arena::isolate([&] {
      tbb::task_group group;
      const Recruit recruit = [&] {
        started.send();
        group.run([&] {
          started.receive();
          job(recruit);
          finished.send();
        });
      };
      job(recruit);
      group.wait();
      finished.receive();
    });
  });
}

void Workers::parallel_for(std::int64_t count, const std::function<void(std::int64_t)>& piece) {
  std::atomic<std::int64_t> next = 0;
  std::atomic<std::int64_t> vacancies = std::min<std::int64_t>(threads_, count) - 1;
  std::atomic_flag has_failed;
  std::exception_ptr failure;
  share([&](const Recruit& recruit) {
    if (vacancies.fetch_sub(1) > 0) recruit();
    try {
      for (std::int64_t index = next++; index < count; index = next++) piece(index);
    } catch (...) {
      if (!has_failed.test_and_set()) failure = std::current_exception();
      next = count;
    }
  });
  if (failure) std::rethrow_exception(failure);
}

int Workers::current_index() { return std::max(tbb::this_task_arena::current_thread_index(), 0); }

}  // namespace sluice

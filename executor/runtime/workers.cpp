#include "executor/runtime/workers.h"

#include <algorithm>
#include <atomic>
#include <exception>

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include "executor/runtime/tsan_fence.h"

namespace sluice {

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
  arena_->execute([&] {
    // While it waits, this thread helps with this job only, and so is never held up by another.
    tbb::this_task_arena::isolate([&] {
      tbb::task_group group;
      Handover handover;
      Recruit recruit;
      const auto work = [&] { job(recruit); };
      recruit = [&] { group.run(handover.task(work)); };
      work();
      group.wait();
      handover.collect();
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

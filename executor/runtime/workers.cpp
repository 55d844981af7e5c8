#include "executor/runtime/workers.h"

#include <algorithm>

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include "core/support/errors.h"
#include "executor/runtime/tsan_fence.h"

namespace sluice {

int usable_threads(int wanted) {
  if (wanted < 0) throw error("an executor cannot have {} threads", wanted);
  if (wanted == 1) return 1;
  using tbb::global_control;
  const auto limit =
      static_cast<int>(global_control::active_value(global_control::max_allowed_parallelism));
  return wanted == 0 ? limit : std::min(wanted, limit);
}

struct Workers::Arena : tbb::task_arena {
  using task_arena::task_arena;

  /// While this thread waits inside `job` it runs only that job's tasks, so no other can delay it.
  template <class F>
  void run_isolated(const F& job) {
    execute([&] { tbb::this_task_arena::isolate(job); });
  }
};

Workers::Workers(int threads) : arena_(std::make_unique<Arena>(threads)) {}

Workers::~Workers() = default;

void Workers::share(const std::function<void(const Recruit&)>& job) {
  arena_->run_isolated([&] {
    Recruit recruit;
    const auto work = [&] { job(recruit); };
    TsanFence fence;  // It must end before what the tasks use does.
    tbb::task_group group;
    recruit = [&] { group.run(fence.wrap(work)); };
    work();
    group.wait();
  });
}

void Workers::parallel_for(std::int64_t count, const std::function<void(std::int64_t)>& piece) {
  arena_->run_isolated([&] {
    TsanFence fence;
    // Otherwise, cancelling a TBB algorithm around the run would silently skip pieces.
    tbb::task_group_context context(tbb::task_group_context::isolated);
    // The caller has already sized the pieces, so each is a task of its own.
    tbb::parallel_for(std::int64_t{0}, count, fence.wrap(piece), tbb::simple_partitioner(),
                      context);
  });
}

int Workers::current_index() { return std::max(tbb::this_task_arena::current_thread_index(), 0); }

}  // namespace sluice

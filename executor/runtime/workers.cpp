#include "executor/runtime/workers.h"

#include <algorithm>
#include <atomic>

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

namespace {

class TbbCrew final : public Crew {
 public:
  explicit TbbCrew(tbb::task_arena& arena) : arena_(arena) {}
  ~TbbCrew() noexcept override = default;

  void spawn(Job job) override { group_.run(fence_.wrap(*new OneShot{std::move(job)})); }
  void post(Job job) override {
    arena_.enqueue(group_.defer(fence_.wrap(*new OneShot{std::move(job)})));
  }
  void wait() override { group_.wait(); }

 private:
  /// A job that is kept outside its TBB task, where ThreadSanitizer can follow it.
  struct OneShot {
    Job job;
    void operator()() const { std::unique_ptr<const OneShot>(this)->job(); }
  };

  tbb::task_arena& arena_;
  TsanFence fence_;
  /// Isolated, so that cancelling a TBB algorithm around the run skips no job.
  tbb::task_group_context context_{tbb::task_group_context::isolated,
                                   tbb::task_group_context::concurrent_wait};
  tbb::task_group group_{context_};
};

}  // namespace

struct Workers::Arena : tbb::task_arena {
  using task_arena::task_arena;

  /// While this thread waits inside `job` it runs only that job's tasks, so no other can delay it.
  template <class F>
  void run_isolated(const F& job) {
    execute([&] { tbb::this_task_arena::isolate(job); });
  }

  std::atomic<bool> has_crew = false;
};

Workers::Workers(int threads) : arena_(std::make_unique<Arena>(threads)) {}

Workers::~Workers() = default;

void Workers::share(const std::function<void(Crew&)>& lead) {
  const auto gather = [&] {
    TbbCrew crew(*arena_);
    lead(crew);
    crew.wait();
  };
  if (arena_->has_crew.load(std::memory_order_relaxed)) return arena_->run_isolated(gather);
  // All that the arena does is for the first crew, so its lead may help with any of it.
  arena_->has_crew.store(true, std::memory_order_relaxed);
  arena_->execute(gather);
  arena_->has_crew.store(false, std::memory_order_relaxed);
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

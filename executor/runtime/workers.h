#pragma once

#include <cstdint>
#include <functional>
#include <memory>

namespace sluice {

/// The threads that a run may use if it asks for `wanted`, or for 0, meaning all. The limit is
/// TBB's, one for each core unless the program has changed it. Throws Error if it is negative.
int usable_threads(int wanted);

/// A TBB arena: a fixed number of threads, the caller's among them, that serve one run at a time.
class Workers {
 public:
  /// Spawns one more call of the job, which the next free thread takes.
  using Recruit = std::function<void()>;

  explicit Workers(int threads);
  ~Workers();

  /// Runs job(recruit) on this thread and on those that it recruits, and waits for them all. The
  /// job must not throw.
  void share(const std::function<void(const Recruit&)>& job);

  /// Calls piece(0) to piece(count - 1) and waits. Rethrows the first exception.
  void parallel_for(std::int64_t count, const std::function<void(std::int64_t)>& piece);

  /// The calling thread's index in its arena, from 0.
  static int current_index();

 private:
  struct Arena;

  std::unique_ptr<Arena> arena_;
};

}  // namespace sluice

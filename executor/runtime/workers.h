#pragma once

#include <cstdint>
#include <functional>
#include <memory>

namespace sluice {

/// The threads that a run may use if it asks for `wanted`, or for 0, meaning all. The limit is
/// TBB's, one for each core unless the program has changed it. Throws Error if it is negative.
int usable_threads(int wanted);

/// Work for any thread of a run. It must not throw.
using Job = std::function<void()>;

/// The threads that have been gathered for some jobs, as a TBB task group.
class Crew {
 public:
  virtual ~Crew() = default;

  /// From within a job: adds another, which this thread does next unless one that is free steals
  /// it.
  virtual void spawn(Job job) = 0;
  /// Likewise from any thread at all. Not for a crew that was gathered within another's job.
  virtual void post(Job job) = 0;
  /// Not from within a job: helps until all are done.
  virtual void wait() = 0;
};

/// A TBB arena: a fixed number of threads, the caller's among them, that serve one run at a time.
class Workers {
 public:
  explicit Workers(int threads);
  ~Workers();

  /// Calls `lead`, which must not throw, and then waits for all the jobs of its crew.
  void share(const std::function<void(Crew&)>& lead);

  /// Calls piece(0) to piece(count - 1) and waits. Rethrows the first exception.
  void parallel_for(std::int64_t count, const std::function<void(std::int64_t)>& piece);

  /// The calling thread's index in its arena, from 0.
  static int current_index();

 private:
  struct Arena;

  std::unique_ptr<Arena> arena_;
};

}  // namespace sluice

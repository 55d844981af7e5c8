#pragma once

#include <functional>
#include <vector>

#include "executor/plan/overlap.h"
#include "executor/interpreter/program.h"
#include "executor/runtime/run.h"

namespace sluice {

/// The slots on which a Program runs one instance of its frame after another. Once it has been
/// made, it needs no atomics and allocates nothing.
class Activation {
 public:
  explicit Activation(const Program& program);

  /// Takes the inputs of a new instance.
  void start(KernelCall& call);
  bool is_finished() const { return is_finished_; }
  /// Runs that many iterations at most, and records the cost of each operation.
  void run_timed_passes(std::int64_t count);
  /// Has rest(call, first iteration) make the remaining iterations, if there are any.
  void hand_over(const std::function<void(KernelCall&, std::int64_t)>& rest);
  /// Runs whatever remains, and gives up the outputs.
  void finish(KernelCall& call);

  Probe& probe() { return probe_; }

 private:
  enum class Once : std::uint8_t { due, done };

  template <bool IsTimed>
  void run_passes(std::int64_t count);
  template <bool IsTimed>
  void make_call(const Call& call);
  void run_timed(const Operation& operation, KernelCall& call, std::span<Tensor> results);
  /// The time since the last lap.
  Clock::duration lap();
  [[noreturn]] void rethrow_from(const Step& step) const;

  const Program& program_;
  std::vector<Tensor> slots_;
  /// Where a kernel puts its outputs, since one may be bound for the slot of an input.
  std::vector<Tensor> results_;
  std::vector<Once> onces_;
  Run* run_ = nullptr;
  Clock::time_point clock_;
  std::int64_t iteration_ = 0;
  bool is_finished_ = false;
  Probe probe_;
};

}  // namespace sluice

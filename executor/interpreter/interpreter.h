#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "executor/interpreter/program.h"
#include "executor/runtime/run.h"

namespace sluice {

/// Runs a Program: the sequential schedule. It owns the slots, and is reused for one instance of
/// the frame after another, so that running allocates nothing. One thread may use it at a time.
class Interpreter {
 public:
  explicit Interpreter(const Program& program);

  /// Takes the inputs of a new instance.
  void start(KernelCall& call);
  bool is_finished() const { return is_finished_; }
  /// Runs that many iterations at most, and returns how many trips that made. A loop's last
  /// iteration, which only tests its condition, is none.
  std::int64_t run(std::int64_t count);
  /// Likewise, and records the cost of each operation.
  void run_timed_iterations(std::int64_t count);
  /// Lets another schedule go on: other(call, its inputs, first iteration). That either ends the
  /// frame, or leaves the inputs of a later iteration and returns its number.
  using Other =
      std::function<std::optional<std::int64_t>(KernelCall&, std::span<Tensor>, std::int64_t)>;
  void hand_over(const Other& other);
  /// Runs the remaining iterations, and moves the frame's outputs into `call`.
  void finish(KernelCall& call);

 private:
  enum class Once : std::uint8_t { due, done };  // Not bool, whose vector is slow to index.

  template <bool IsTimed>
  void run_iterations(std::int64_t count);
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
};

}  // namespace sluice

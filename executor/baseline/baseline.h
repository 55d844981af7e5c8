#pragma once

#include <span>
#include <vector>

#include "executor/baseline/program.h"
#include "executor/runtime/run.h"

namespace sluice {

/// Runs a Program: each node's kernel in turn, on tensors of any shape. A frame runs like this
/// until it has proved worth compiling. It owns the slots, and is reused for one instance of the
/// frame after another, so that running allocates nothing. One thread may use it at a time.
class Baseline {
 public:
  explicit Baseline(const Program& program);

  /// Takes the inputs of a new instance, whose kernels are to get that context.
  void start(KernelCall& call, Run& run);
  bool is_finished() const { return is_finished_; }
  /// The number of the next iteration.
  std::int64_t iteration() const { return iteration_; }
  /// Runs that many iterations at most. If `is_timed`, it records the cost of each operation.
  void run(std::int64_t count, bool is_timed);
  /// Moves the outputs of a frame that has finished into `call`.
  void finish(KernelCall& call);

  // Between two iterations, something else may run some. It then leaves either the inputs of a
  // later iteration, or the frame's outputs.
  std::span<Tensor> inputs() { return {slots_.data(), program_.input_count}; }
  std::span<Tensor> outputs() {
    return {slots_.data() + program_.input_count, program_.output_count};
  }
  /// Sets the outputs of a loop that has ended, all of whose results are among its inputs.
  void leave_loop();
  void resume_at(std::int64_t iteration, bool is_finished);

 private:
  enum class Once : std::uint8_t { due, done };  // Not bool, whose vector is slow to index.

  void run_iterations(std::int64_t count, bool is_timed);
  bool compute_scalar(const Call& call);
  void make_call(const Call& call, bool is_timed);
  void run_timed(const Operation& operation, KernelCall& call, std::span<Tensor> results);
  /// The time since the last lap.
  Clock::duration lap();
  [[noreturn]] void rethrow_from(const Bytecode& code) const;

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

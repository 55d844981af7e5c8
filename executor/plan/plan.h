#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include <sluice/executor.h>

#include "control_flow/analysis/structure.h"
#include "core/graph/function.h"
#include "executor/runtime/operation.h"
#include "executor/plan/overlap.h"
#include "executor/runtime/pool.h"
#include "executor/interpreter/program.h"
#include "executor/dataflow/dataflow_graph.h"

namespace sluice {

class Activation;

/// All that is needed to run a function, worked out once. Any number of runs may use it at once.
///
/// Each frame has inputs and outputs: the function's arguments and results for the root, and
/// otherwise the values of its Enters and Exits, in the order of Frame::enters and Frame::exits.
class Plan {
 public:
  /// Gives the kernel of an ordinary op, a constant, or a functional op that has not been lowered.
  using KernelSource = std::function<Kernel(const Node&)>;

  /// The function must have been pruned. Throws Error if it cannot be run.
  Plan(Function function, const KernelSource& kernel_for, std::span<const Optimization> without);
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;
  ~Plan();

  const Function& function() const { return function_; }
  const Structure& structure() const { return structure_; }
  const Frames& frames() const { return structure_.frames(); }
  const Operation& operation(const Node& node) const { return operations_[node.id()]; }
  /// Runs one instance of a loop, all of whose inputs are live.
  const Operation& loop_operation(int frame) const { return frame_plans_[frame].operation; }
  /// Tells whether a frame has a sequential program, and so can be run as a single operation.
  bool has_program(int frame) const { return frame_plans_[frame].program.has_value(); }
  /// Tells whether a frame, or one inside it, has an operation that is_asynchronous.
  bool is_asynchronous(int frame) const { return frame_plans_[frame].is_asynchronous; }
  /// How tokens travel. Many plans never need it, so it is made on first use.
  const Wiring& wiring() const;

  /// For a call of the root frame whose arguments are consecutive, and may be taken.
  std::span<const detail::InputSlot> argument_slots() const { return argument_slots_; }

  /// Runs one instance of a frame, on the schedule that suits it. The call's context must be a Run.
  /// An output that turns out dead is left without a value.
  void run(int frame, KernelCall& call) const;

 private:
  struct FramePlan {
    Operation operation;
    bool is_asynchronous = false;
    std::optional<Program> program;
    std::optional<OverlapModel> overlap;  // Only if dataflow could ever be the quicker.
    mutable std::atomic<bool> prefers_dataflow = false;
    mutable Pool<Activation> activations;
  };

  void choose_kernels(const KernelSource& kernel_for);
  void find_asynchronous_frames();
  void plan_frames(std::span<const Optimization> without);
  void run_sequentially(int frame, KernelCall& call) const;

  Function function_;
  Structure structure_;
  std::vector<Operation> operations_;
  std::vector<FramePlan> frame_plans_;
  std::vector<detail::InputSlot> argument_slots_;
  mutable std::once_flag wiring_made_;
  mutable std::optional<Wiring> wiring_;
};

}  // namespace sluice

#pragma once

#include <functional>
#include <span>
#include <vector>

#include "control_flow/analysis/structure.h"
#include "core/graph/function.h"
#include "executor/runtime/operation.h"

namespace sluice {

/// The input of both schedules: a v1 function, its frames and guards, and an Operation for each
/// node and each frame.
///
/// A frame has inputs and outputs: the function's arguments and results for the root, and otherwise
/// the values of its Enters and Exits, in the order of Frame::enters and Frame::exits.
class ExecutableGraph {
 public:
  /// Gives the kernel of an ordinary op, a constant, or a functional op that has not been lowered.
  using KernelSource = std::function<Kernel(const Node&)>;

  /// The function must have been pruned. Throws Error if it cannot be run.
  ExecutableGraph(Function function, const KernelSource& kernel_for);

  const Function& function() const { return function_; }
  const Structure& structure() const { return structure_; }
  const Frames& frames() const { return structure_.frames(); }
  const Operation& operation(const Node& node) const { return operations_[node.id()]; }
  /// Runs one instance of a frame, all of whose inputs are live.
  const Operation& frame_operation(int frame) const { return frame_operations_[frame]; }
  bool is_asynchronous(int frame) const { return frame_operations_[frame].is_asynchronous; }
  /// Tells whether a frame has a Program, so that dataflow too may run it as a single operation.
  bool is_compiled(int frame) const { return is_compiled_[frame]; }
  /// consecutive_slots(count) without allocating, for the inputs of any node, block or frame.
  std::span<const detail::InputSlot> input_slots(std::size_t count) const {
    return std::span(input_slots_).first(count);
  }

  void set_frame_kernel(int frame, Kernel kernel, bool is_compiled) {
    frame_operations_[frame].kernel = std::move(kernel);
    is_compiled_[frame] = is_compiled;
  }

 private:
  Function function_;
  Structure structure_;
  std::vector<Operation> operations_, frame_operations_;
  std::vector<bool> is_compiled_;
  std::vector<detail::InputSlot> input_slots_;
};

}  // namespace sluice

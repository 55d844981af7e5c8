#pragma once

#include <atomic>
#include <chrono>
#include <span>
#include <string_view>
#include <vector>

#include <sluice/registry.h>

#include "core/graph/op.h"
#include "core/ops/kernel_traits.h"

namespace sluice {

/// The last measured time of an operation. All the runs of a plan share it, so it is atomic.
class Cost {
 public:
  using Time = std::chrono::nanoseconds;

  Time get(Time if_unmeasured = {}) const {
    const Time time = time_.load(std::memory_order_relaxed);
    return time < Time::zero() ? if_unmeasured : time;
  }
  void set(Time time) { time_.store(time, std::memory_order_relaxed); }

 private:
  std::atomic<Time> time_ = Time(-1);
};

/// The unit of work in both schedules: a node, a whole loop, or several fused nodes.
///
/// It is also the only way in which a schedule calls back up into plan/. An inner loop and a strict
/// function call are Operations whose kernels plan/ supplies, and are run like any other.
struct Operation {
  /// The node that errors name; null for a loop.
  const Node* node = nullptr;
  /// Role::ordinary whenever there is a kernel to call, except for constants.
  Role role = Role::ordinary;
  /// Set for a Send, a Recv, an asynchronous kernel, and a frame that holds any of these at any
  /// depth. Only the dataflow schedule can run them.
  bool is_asynchronous = false;
  Kernel kernel;
  /// The type that each output must have at run time; empty for a loop.
  std::vector<DType> output_dtypes;
  /// What a profile calls it; empty for a loop.
  std::string_view name;
  /// The nodes whose work it does, if a pass made it.
  std::vector<const Operation*> members;
  mutable Cost cost;

  const KernelTraits& traits() const { return traits_of(kernel); }

  /// Sets its cost, or shares that among its members.
  void record_time(std::chrono::nanoseconds time) const {
    cost.set(time);
    for (const Operation* member : members) member->cost.set(time / std::ssize(members));
  }

  /// Calls the kernel, and makes sure that it gave the outputs that it should.
  void run(KernelCall& call, std::span<const Tensor> outputs) const {
    kernel(call);
    check_types(outputs);
  }
  void check_types(std::span<const Tensor> outputs) const {
    for (std::size_t port = 0; port < output_dtypes.size(); ++port) {
      if (outputs[port].dtype() != output_dtypes[port]) reject_output(port, outputs[port]);
    }
  }

 private:
  [[noreturn]] void reject_output(std::size_t port, const Tensor& found) const;
};

/// The branch that a predicate selects: 0 for false and 1 for true, or the int32 index, where one
/// out of range selects the last. Throws Error if the predicate is not a scalar.
int side_taken(const Tensor& predicate, int sides);

/// The inputs of a KernelCall that lie in slots 0 to count - 1, and may be moved from.
std::vector<detail::InputSlot> consecutive_slots(std::size_t count);

}  // namespace sluice

#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <sluice/registry.h>

#include "core/graph/op.h"
#include "core/ops/kernel_traits.h"

namespace sluice {

/// How long something took when it was last timed. Every run of a plan reads and updates it.
class Cost {
 public:
  std::optional<std::chrono::nanoseconds> get() const {
    const std::int64_t count = nanoseconds_.load(std::memory_order_relaxed);
    return count < 0 ? std::nullopt : std::optional(std::chrono::nanoseconds(count));
  }
  void set(std::chrono::nanoseconds time) {
    nanoseconds_.store(time.count(), std::memory_order_relaxed);
  }

 private:
  std::atomic<std::int64_t> nanoseconds_ = -1;
};

/// Work that is done by one call: a node, a whole loop, or what a pass has made of some nodes.
struct Operation {
  /// The node to blame; null for a loop.
  const Node* node = nullptr;
  /// Role::ordinary whenever there is a kernel to call, except for constants.
  Role role = Role::ordinary;
  /// Whether it is a Send, a Recv or has an asynchronous kernel, which only dataflow can run.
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
  void took(std::chrono::nanoseconds time) const {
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

/// The port of a Switch with that many sides that a predicate picks. Throws Error if it is no
/// scalar.
int side_taken(const Tensor& predicate, int sides);

}  // namespace sluice

#pragma once

/// What the executor may know of a kernel, besides how to call it.

#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include <sluice/registry.h>

#include "core/ops/description.h"

namespace sluice {

class Completion;

namespace detail {

struct KernelTraits {
  /// What it computes, for the compiler.
  Description describe = {};
  /// What it does if its one or two inputs are scalars, for the dataflow schedule.
  ir::ScalarFunction scalar = nullptr;
  /// Set if its output 0 is its input 0, changed in place if that has no other owner. So other
  /// nodes that read that input should run first.
  bool updates_input = false;
  /// Set if the kernel is asynchronous, and then used in its place.
  std::function<void(std::vector<Tensor>, const Completion&)> start = {};
  /// Set if the kernel keeps state from one firing to the next, as a random op keeps its place in
  /// its sequence. All the plans of an executor then share the node's first kernel, which must not
  /// refer to the Node.
  bool keeps_state = false;
  /// Set if output 0 is a handle, and a second call with the same input 0 changes nothing and gives
  /// the same outputs, whatever the other inputs are.
  bool is_idempotent = false;

  static const KernelTraits* in(const Kernel& kernel) { return kernel.traits_.get(); }
  void attach_to(Kernel& kernel) && {
    kernel.traits_ = std::make_shared<const KernelTraits>(std::move(*this));
  }
};

}  // namespace detail

using detail::KernelTraits;

inline Kernel with_traits(Kernel kernel, KernelTraits traits) {
  std::move(traits).attach_to(kernel);
  return kernel;
}

inline const KernelTraits& traits_of(const Kernel& kernel) {
  static const KernelTraits none;
  const KernelTraits* traits = KernelTraits::in(kernel);
  return traits != nullptr ? *traits : none;
}

/// A kernel with its description; and one that also updates its first input.
inline Kernel described(Kernel kernel, Description describe) {
  return with_traits(std::move(kernel), {std::move(describe)});
}

inline Kernel described_update(Kernel kernel, Description describe) {
  return with_traits(std::move(kernel), {.describe = std::move(describe), .updates_input = true});
}

}  // namespace sluice

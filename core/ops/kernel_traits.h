#pragma once

/// Optional facts about a kernel, which let the executor fuse it, run it on unboxed scalars, or
/// pack its weights once. Every such shortcut must give the same bits as a call of the kernel.

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include <sluice/registry.h>

#include "core/ops/step.h"

namespace sluice {

class Completion;

/// A function of one or two elements of one type.
struct ElementFunction {
  /// Writes `count` results, and never throws. `out` may be `x` or `y`, but must not overlap them
  /// otherwise.
  using Loop = void (*)(const void* x, const void* y, void* out, std::int64_t count);
  /// The operand, if any, that is one element for the whole loop.
  enum Repeated : std::uint8_t { neither, first, second };

  DType operand_type = DType::unknown;
  DType result_type = DType::unknown;
  ScalarKernel scalar = {};
  /// By Repeated; null where the function has not been vectorised.
  std::array<Loop, 3> loops = {};
  /// The cost of an element, in the units of piece_cost.
  int cost = 1;
  bool is_addition = false;
};

/// The shapes that an elementwise kernel accepts.
enum class OperandShapes : std::uint8_t {
  broadcast,
  equal,
  last_axis,  ///< The second is a vector as long as the last axis of the first.
};

/// The entry points of a matrix product of inputs 0 and 1. `packed` is pack() of input 1, or has no
/// value.
struct ProductForms {
  /// Two kernels that agree on this can share what pack() gives.
  bool transposes = false;
  /// Copies the right operand into the layout that the product reads fastest, or returns no value
  /// if that would not pay. Null if the shapes in the graph already show that it would not.
  std::function<Tensor(const KernelCall&, const Tensor& matrix)> pack;
  std::function<Tensor(const KernelCall&, const Tensor& packed)> multiply;
  /// Adds the product to a tensor that is_writable(), or else returns false.
  std::function<bool(const KernelCall&, const Tensor& packed, Tensor& total)> add_to;
};

namespace detail {

struct KernelTraits {
  /// What the kernel does if all its inputs are scalars.
  ScalarKernel scalar = {};
  /// What it does to each element.
  std::optional<ElementFunction> elementwise = {};
  OperandShapes shapes = OperandShapes::broadcast;
  std::optional<ProductForms> product = {};
  /// Set if the kernel is asynchronous, and then used in its place.
  std::function<void(std::vector<Tensor>, const Completion&)> start = {};
  /// For a kernel whose output 0 is its input 0, changed: a step that may do so in place, in slot
  /// a. Slot b is the kernel's output 1, or else its input 1, and is of a plain type.
  Step::Run update = nullptr;
  /// Set if the kernel keeps state from one firing to the next, as a random op keeps its place in
  /// its sequence. All the plans of an executor then share the node's first kernel, which must not
  /// refer to the Node.
  bool keeps_state = false;

  static KernelTraits of(const ElementFunction& function, OperandShapes shapes) {
    return {shapes == OperandShapes::last_axis ? ScalarKernel() : function.scalar, function,
            shapes};
  }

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

}  // namespace sluice

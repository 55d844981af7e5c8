#pragma once

/// The arithmetic of convolutions, on images with their channels last.

#include <cstdint>

#include "kernels/nn/window.h"

namespace sluice {

/// A convolution whose channels fall into groups, each with a filter of its own. In a depthwise one
/// every input channel is a group. The filter is [tap, input channel of a group, output channel].
struct Convolution {
  Window window;
  std::int64_t groups = 1;
  std::int64_t group_inputs = 0;
  std::int64_t group_outputs = 0;

  std::int64_t input_channels() const { return groups * group_inputs; }
  std::int64_t output_channels() const { return groups * group_outputs; }
};

/// A convolution and its two gradients, for float and double. No tensor may be empty.
template <class T>
struct Convolver {
  static void output(const KernelCall& call, const Convolution& convolution, const T* input,
                     const T* filter, T* result);
  /// These add to `result`.
  static void input_gradient(const KernelCall& call, const Convolution& convolution,
                             const T* filter, const T* gradient, T* result);
  static void filter_gradient(const KernelCall& call, const Convolution& convolution,
                              const T* input, const T* gradient, T* result);
};

}  // namespace sluice

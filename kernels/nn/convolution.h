#pragma once

/// The arithmetic of convolutions, for float and double, on images with their channels last. No
/// tensor may be empty. The bits of a result depend on the operands alone, and not on threads.

#include <cstdint>
#include <memory>

#include "core/ops/description.h"
#include "kernels/nn/filter_cache.h"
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
  std::int64_t patch_length() const { return window.taps() * group_inputs; }
  /// With many outputs for each channel, it is better taken as a product for each group.
  bool is_depthwise() const { return groups > 1 && group_inputs == 1 && group_outputs < 8; }
  Shape input_shape() const {
    return {window.batch, window.rows.input, window.columns.input, input_channels()};
  }
  Shape output_shape() const { return window.output_shape(output_channels()); }
  /// The work for one output pixel, in the units of piece_cost. It is doubled, as when a Gemm is
  /// shared among threads.
  std::int64_t pixel_cost() const {
    return patch_length() * output_channels() / (is_depthwise() ? 2 : 8) + output_channels();
  }
};

/// A filter's weights, and the cache of its node, if it has one.
struct Filter {
  const Tensor& weights;
  FilterCache* cache = nullptr;

  template <class F>
  Tensor prepared(const KernelCall& call, FilterCache::Key key, const F& prepare) const {
    return cache != nullptr ? cache->get(call, weights, key, std::cref(prepare)) : prepare();
  }
};

template <class T>
Tensor convolve(const KernelCall& call, const Convolution& convolution, const Tensor& input,
                Filter filter);

/// The same, of the first two inputs of a node, as a routine. It declines the rarer methods.
template <class T>
Term describe_convolution(Describer& op, const Convolution& convolution,
                          const std::shared_ptr<FilterCache>& cache);

/// For a depthwise convolution: its input, with each channel once for each of its outputs.
Tensor repeat_channels(const KernelCall& call, const Convolution& convolution, const Tensor& input);

// In convolution_gradients.cpp.

template <class T>
Tensor gradient_of_input(const KernelCall& call, const Convolution& convolution, Filter filter,
                         const Tensor& gradient);
/// It has the filter's elements, but not its shape.
template <class T>
Tensor gradient_of_filter(const KernelCall& call, const Convolution& convolution,
                          const Tensor& input, const Tensor& gradient);

}  // namespace sluice

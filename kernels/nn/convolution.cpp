/// A convolution is a matrix product of its Patches and its filter. That is the *direct* method.
/// Three kinds of convolution have a quicker one:
///
/// - A depthwise one, whose products would have one column, works along the channels.
/// - One with 3 x 3 taps and many channels saves over half its products by Winograd's method.
/// - One with too few output channels to fill a vector is *folded*: neighbouring output pixels are
///   computed as one pixel with more channels.
///
/// The last two would spread a NaN or turn an infinity into one. So any element of theirs that is
/// not finite is computed again directly.

#include "kernels/nn/convolution.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "kernels/nn/packed_matrices.h"
#include "kernels/nn/patches.h"
#include "kernels/nn/winograd.h"
#include "kernels/simd/depthwise.h"
#include "kernels/support/copying.h"

namespace sluice {
namespace {

template <class T>
Tensor convolve_depthwise(const KernelCall& call, const Convolution& convolution,
                          const Tensor& input, const T* filter) {
  const Window& window = convolution.window;
  const std::int64_t channels = convolution.output_channels();
  const Tensor repeated = repeat_channels(call, convolution, input);
  Tensor result = call.allocate(dtype_of<T>, convolution.output_shape());
  T* const out = result.mutable_values<T>().data();
  const auto convolve_range = [&](std::int64_t begin, std::int64_t end) {
    Patches<T> patches(call, window, repeated, 1);
    for_each_block(begin, end, most_patches, [&](std::int64_t first, std::int64_t count) {
      DepthwiseProduct<T>{count,  window.taps(),         channels, patches.gather(first, count),
                          filter, out + first * channels}
          .compute();
    });
  };
  for_each_range(call, window.outputs(), convolution.pixel_cost(), {64, 8}, convolve_range);
  return result;
}

/// Packs the matrix of each group.
template <class T>
Tensor pack_filter(const KernelCall& call, const Convolution& convolution, const Tensor& filter) {
  return PackedMatrices<T>::pack(call, convolution.patch_length(), convolution.group_outputs,
                                 {filter.values<T>().data(), convolution.output_channels()},
                                 convolution.groups, convolution.group_outputs);
}

template <class T>
Tensor multiply_patches(const KernelCall& call, const Convolution& convolution, const Tensor& input,
                        Tensor packed) {
  const PackedMatrices<T> filter{convolution.patch_length(), convolution.group_outputs,
                                 std::move(packed)};
  const std::int64_t channels = convolution.output_channels();
  Tensor result = call.allocate(dtype_of<T>, convolution.output_shape());
  T* const out = result.mutable_values<T>().data();
  const auto multiply_block = [&](GatheredView<T> block, std::int64_t first, std::int64_t count) {
    for (std::int64_t group = 0; group < convolution.groups; ++group) {
      T* const target = out + first * channels + group * convolution.group_outputs;
      filter
          .product(count, block.shifted(group * convolution.group_inputs), group, target, channels)
          .compute(call);
    }
  };
  const auto convolve_range = [&](std::int64_t begin, std::int64_t end) {
    Patches<T> patches(call, convolution.window, input, convolution.group_inputs);
    for_each_block(begin, end, most_patches, [&](std::int64_t first, std::int64_t count) {
      multiply_block(patches.gather(first, count), first, count);
    });
  };
  // Each range reads the whole filter. If there are too few, the product is shared by its columns.
  const std::int64_t least_pixels = filter.elements.size() <= 1 << 17 ? 40 : 96;
  for_each_range(call, convolution.window.outputs(), convolution.pixel_cost(), {least_pixels, 8},
                 convolve_range);
  return result;
}

template <class T>
Tensor convolve_directly(const KernelCall& call, const Convolution& convolution,
                         const Tensor& input, Filter filter) {
  const auto pack = [&] { return pack_filter<T>(call, convolution, filter.weights); };
  return multiply_patches<T>(call, convolution, input,
                             filter.prepared(call, {FilterForm::packed, convolution.groups}, pack));
}

/// The convolution that gives `fold` output pixels as one. Its window covers all of theirs.
Convolution folded(Convolution convolution, std::int64_t fold) {
  WindowAxis& columns = convolution.window.columns;
  columns.taps += (fold - 1) * columns.stride;
  columns.stride *= fold;
  columns.output = divide_up(columns.output, fold);
  convolution.group_outputs *= fold;
  return convolution;
}

/// Its filter has a copy of the weights for each pixel, shifted by the stride, among zeros.
Tensor folded_filter(const KernelCall& call, const Convolution& convolution, const Tensor& filter,
                     std::int64_t fold) {
  const Window& window = convolution.window;
  const std::int64_t inputs = convolution.group_inputs;
  const std::int64_t outputs = convolution.group_outputs;
  const Shape shape = {window.rows.taps, folded(convolution, fold).window.columns.taps * inputs,
                       fold * outputs};
  const Shape one_copy = {window.rows.taps, window.columns.taps * inputs, outputs};
  StridedRegion source = StridedRegion::whole(one_copy);
  StridedRegion target = {one_copy, StridedRegion::whole(shape).strides};
  source.add_axis(fold, 0);
  target.add_axis(fold, window.columns.stride * inputs * shape[2] + outputs);
  Tensor result = allocate_zeros(call, filter.dtype(), shape);
  copy_region(filter, source, result, target);
  return result;
}

/// The fold that leaves the least work. Zeros add nothing to a sum, so the choice changes no
/// result.
template <class T>
std::int64_t best_fold(const Convolution& convolution) {
  const std::int64_t lanes = vector_lanes<T>();
  if (convolution.groups > 1 || convolution.window.columns.dilation > 1) return 1;
  const auto work = [&](std::int64_t fold) {
    const Convolution wide = folded(convolution, fold);
    // Making the filter costs about as much as using it on this many pixels.
    constexpr std::int64_t overhead = 64;
    // A tile one vector wide waits for its loads.
    const double vectors = std::max(static_cast<double>(divide_up(wide.group_outputs, lanes)), 1.4);
    return static_cast<double>(wide.window.outputs() + (fold > 1 ? overhead : 0)) *
           static_cast<double>(wide.window.columns.taps) * vectors;
  };
  std::int64_t best = 1;
  for (std::int64_t fold = 2; fold <= 2 * lanes; fold *= 2) {
    if (work(fold) < 0.9 * work(best)) best = fold;
  }
  return best;
}

template <class T>
Tensor convolve_folded(const KernelCall& call, const Convolution& convolution, const Tensor& input,
                       Filter filter, std::int64_t fold) {
  const Convolution wide = folded(convolution, fold);
  const Tensor packed = filter.prepared(call, {.form = FilterForm::packed, .fold = fold}, [&] {
    return pack_filter<T>(call, wide, folded_filter(call, convolution, filter.weights, fold));
  });
  Shape shape = convolution.output_shape();
  shape[2] = wide.window.columns.output * fold;
  return with_shape(multiply_patches<T>(call, wide, input, packed), shape);
}

/// The top left corner of each image.
Tensor cropped(const KernelCall& call, Tensor images, const Shape& shape) {
  if (images.shape() == shape) return images;
  return read_region(call, images, {shape, StridedRegion::whole(images.shape()).strides}, shape);
}

template <class T>
[[gnu::flatten]] bool are_finite(const T* elements, std::int64_t count) {
  int faults = 0;
#pragma omp simd reduction(| : faults)
  for (std::int64_t i = 0; i < count; ++i) {
    faults |= std::abs(elements[i]) <= std::numeric_limits<T>::max() ? 0 : 1;
  }
  return faults == 0;
}

/// By Winograd's method or by folding, with spare pixels at the edges; or no value, if neither
/// suits.
template <class T>
Tensor convolve_quickly(const KernelCall& call, const Convolution& convolution, const Tensor& input,
                        Filter filter) {
  if (std::same_as<T, float> && suits_winograd(convolution)) {
    return convolve_by_winograd(call, convolution, input, filter);
  }
  const std::int64_t fold = best_fold<T>(convolution);
  return fold > 1 ? convolve_folded<T>(call, convolution, input, filter, fold) : Tensor();
}

}  // namespace

Tensor repeat_channels(const KernelCall& call, const Convolution& convolution,
                       const Tensor& input) {
  Shape shape = input.shape();
  shape[3] = convolution.output_channels();
  return read_region(call, input, {{input.size(), convolution.group_outputs}, {1, 0}}, shape);
}

template <class T>
Tensor convolve(const KernelCall& call, const Convolution& convolution, const Tensor& input,
                Filter filter) {
  if (convolution.is_depthwise()) {
    return convolve_depthwise(call, convolution, input, filter.weights.values<T>().data());
  }
  Tensor quick = convolve_quickly<T>(call, convolution, input, filter);
  if (!quick.has_value()) return convolve_directly<T>(call, convolution, input, filter);
  Tensor result = cropped(call, std::move(quick), convolution.output_shape());
  if (vectorized<&are_finite<T>>()(result.values<T>().data(), result.size())) return result;
  Tensor direct = convolve_directly<T>(call, convolution, input, filter);
  const std::span<T> mended = direct.mutable_values<T>();
  std::ranges::transform(result.values<T>(), mended, mended.begin(),
                         [](T found, T safe) { return std::isfinite(found) ? found : safe; });
  return direct;
}

template Tensor convolve<float>(const KernelCall&, const Convolution&, const Tensor&, Filter);
template Tensor convolve<double>(const KernelCall&, const Convolution&, const Tensor&, Filter);

}  // namespace sluice

/// Chooses the method of a convolution. It is a matrix product of its Patches and its filter, which
/// is the *direct* method, but three kinds have a quicker one:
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

#include "kernels/nn/convolution_methods.h"
#include "kernels/nn/winograd.h"
#include "kernels/support/copying.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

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

template <class T>
Tensor convolve_folded(const KernelCall& call, const Convolution& convolution, const Tensor& input,
                       Filter filter, std::int64_t fold) {
  const Convolution wide = folded(convolution, fold);
  const DirectMethod<T> method(wide);
  const Tensor packed = filter.prepared(call, {.form = FilterForm::packed, .fold = fold}, [&] {
    const Tensor weights = folded_filter(call, convolution, filter.weights, fold);
    return method.pack(call, weights.values<T>().data());
  });
  const typename DirectMethod<T>::Operands operands{
      input.values<T>().data(), filter.weights.values<T>().data(), packed.values<T>().data()};
  Shape shape = convolution.output_shape();
  shape[2] = wide.window.columns.output * fold;
  Tensor result = call.allocate(dtype_of<T>, shape);
  method.compute(call, operands, result.mutable_values<T>().data());
  result = cropped(call, std::move(result), convolution.output_shape());
  if (!vectorized<&are_finite<T>>()(result.values<T>().data(), result.size())) {
    DirectMethod<T>(convolution)
        .mend(call, operands, result.mutable_values<T>().data(), 0, convolution.window.outputs());
  }
  return result;
}

/// Gives use(method) for the method that suits a convolution, or otherwise(fold) if it is best
/// folded.
template <class T, class F, class G>
auto with_method(const Convolution& convolution, F use, G otherwise) {
  if (convolution.is_depthwise()) return use(DepthwiseMethod<T>(convolution));
  if constexpr (std::same_as<T, float>) {
    if (WinogradMethod::suits(convolution)) return use(WinogradMethod(convolution));
  }
  const std::int64_t fold = best_fold<T>(convolution);
  return fold > 1 ? otherwise(fold) : use(DirectMethod<T>(convolution));
}

template <class T>
std::shared_ptr<ir::Routine> routine_of(std::string_view name, const Convolution& convolution,
                                        const std::shared_ptr<const ConvolutionMethod<T>>& method) {
  const auto typed = [](const void* const* operands) -> typename ConvolutionMethod<T>::Operands {
    const auto operand = [=](int index) { return static_cast<const T*>(operands[index]); };
    return {operand(0), operand(1), operand(2)};
  };
  const auto run = [=](const KernelCall& call, const void* const* operands, void* out) {
    method->compute(call, typed(operands), static_cast<T*>(out));
  };
  const auto run_rows = [=](const KernelCall& call, const void* const* operands, void* out,
                            std::int64_t first, std::int64_t last) {
    method->compute_rows(call, typed(operands), static_cast<T*>(out), first, last);
  };
  const auto [count, grain, are_pointwise] = method->rows();
  const std::int64_t work = multiply_sizes(convolution.window.outputs(), convolution.pixel_cost());
  return std::make_shared<ir::Routine>(
      ir::Routine{.name = name,
                  .run = run,
                  .cost = work / work_in_a_nanosecond,
                  .by_rows = {{run_rows, count, grain.least, grain.step,
                               are_pointwise ? convolution.input_channels() : 0}}});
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
  const auto use = [&](const ConvolutionMethod<T>& method) {
    return method(call,
                  convolution.is_depthwise() ? repeat_channels(call, convolution, input) : input,
                  filter);
  };
  return with_method<T>(convolution, use, [&](std::int64_t fold) {
    return convolve_folded<T>(call, convolution, input, filter, fold);
  });
}

template <class T>
Term describe_convolution(Describer& op, const Convolution& convolution,
                          const std::shared_ptr<FilterCache>& cache) {
  using Method = std::shared_ptr<const ConvolutionMethod<T>>;
  if (convolution.is_depthwise() && convolution.group_outputs > 1) throw Declined();
  const Method method = with_method<T>(
      convolution, []<class M>(const M& chosen) -> Method { return std::make_shared<M>(chosen); },
      [](std::int64_t /*fold*/) -> Method { throw Declined(); });
  const auto prepare = [=](const KernelCall& call, const Tensor& weights) {
    return method->prepare(call, {weights, cache.get()});
  };
  const std::optional<Shape> shape = method->prepared_shape();
  const Term prepared = shape ? op.prepared_input(1, *shape, prepare) : op.input(1);
  return prepared.with(
      op.builder().routine(routine_of(op.op_name(), convolution, method),
                           {op.input(0).value(), op.input(1).value(), prepared.value()},
                           ir::Type::of(dtype_of<T>, convolution.output_shape())));
}

template Term describe_convolution<float>(Describer&, const Convolution&,
                                          const std::shared_ptr<FilterCache>&);
template Term describe_convolution<double>(Describer&, const Convolution&,
                                           const std::shared_ptr<FilterCache>&);
template Tensor convolve<float>(const KernelCall&, const Convolution&, const Tensor&, Filter);
template Tensor convolve<double>(const KernelCall&, const Convolution&, const Tensor&, Filter);

}  // namespace sluice

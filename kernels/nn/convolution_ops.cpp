/// Conv2D, DepthwiseConv2dNative, and their gradients.

#include <memory>
#include <string>
#include <vector>

#include <sluice/ops.h>

#include "core/ir/element_functions.h"
#include "core/ops/kernel_traits.h"
#include "kernels/nn/convolution.h"
#include "kernels/support/arguments.h"
#include "kernels/support/copying.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"
#include "kernels/support/subgraph.h"

namespace sluice {
namespace {

/// What a node's attrs say of its convolution. A filter is [rows, columns, inputs, outputs]; for a
/// depthwise op, the outputs are those of each input channel.
struct ConvolutionAttrs : WindowAttrs {
  ConvolutionAttrs(const Node& node, bool depthwise)
      : WindowAttrs(node.attrs()), is_depthwise(depthwise) {}

  Window place_filter(const Shape& images, const Shape& filter) const {
    if (filter.rank() != 4) {
      throw error("the filter must have 4 axes, but has the shape {}", PartialShape(filter));
    }
    return place(images, filter[0], filter[1]);
  }

  /// Checks that images, with their channels last, suit a filter.
  Convolution convolution(const Shape& images, const Shape& filter) const {
    const Window window = place_filter(images, filter);
    const std::int64_t groups = filter[2] == 0 ? 0 : images[3] / filter[2];
    if (is_depthwise && images[3] == filter[2]) return {window, images[3], 1, filter[3]};
    if (is_depthwise || groups == 0 || images[3] % filter[2] != 0 || filter[3] % groups != 0) {
      throw error("the filter {} does not suit images with {} channels", filter, images[3])
          .with_fix("make axis 2 of the filter as long as the images have channels");
    }
    return {window, groups, filter[2], filter[3] / groups};
  }

  bool is_depthwise;
  std::shared_ptr<FilterCache> cache = std::make_shared<FilterCache>();
};

PartialShape convolution_shape(const Node& node, bool depthwise) {
  const ConvolutionAttrs attrs(node, depthwise);
  const PartialShape& given = node.input(1).shape();
  const Shape filter = (given.has_rank() ? given : PartialShape::of_rank(4)).sizes();
  const Window window = attrs.place_filter(attrs.image_sizes(node.input(0).shape()), filter);
  const std::int64_t channels = depthwise ? multiply_sizes(filter[2], filter[3]) : filter[3];
  return from_channels_last(attrs.layout(), window.output_shape(channels));
}

/// The shape, with the channels last, that the sizes of an input state: all four, or only the
/// numbers of rows and columns.
Shape input_sizes(const Tensor& sizes, const ConvolutionAttrs& attrs, const Shape& filter,
                  std::int64_t batch) {
  if (sizes.shape() != Shape{2} || filter.rank() != 4) {
    return attrs.image_sizes(read_four_sizes(sizes));
  }
  const Shape spatial = read_sizes(sizes, "the sizes");
  return {batch, spatial[0], spatial[1], filter[2]};
}

template <class T>
struct ConvolutionKernels {
  static Tensor output(const KernelCall& call, const ConvolutionAttrs& attrs) {
    const Tensor input = attrs.images(call, call.input(0));
    const Tensor& filter = call.input(1);
    const Convolution convolution = attrs.convolution(input.shape(), filter.shape());
    const Shape shape = convolution.output_shape();
    if (input.size() == 0 || shape.element_count() == 0) {
      return allocate_zeros(call, dtype_of<T>, from_channels_last(attrs.layout(), shape));
    }
    return from_channels_last(call, attrs.layout(),
                              convolve<T>(call, convolution, input, {filter, attrs.cache.get()}));
  }

  static Tensor input_gradient(const KernelCall& call, const ConvolutionAttrs& attrs) {
    const Tensor& filter = call.input(1);
    const Tensor gradient = attrs.images(call, call.input(2));
    const Shape shape = input_sizes(call.input(0), attrs, filter.shape(), gradient.shape()[0]);
    const Convolution convolution = attrs.convolution(shape, filter.shape());
    expect_gradient_shape(gradient, convolution.output_shape());
    if (shape.element_count() == 0 || gradient.size() == 0) {
      return allocate_zeros(call, dtype_of<T>, from_channels_last(attrs.layout(), shape));
    }
    return from_channels_last(
        call, attrs.layout(),
        gradient_of_input<T>(call, convolution, {filter, attrs.cache.get()}, gradient));
  }

  static Tensor filter_gradient(const KernelCall& call, const ConvolutionAttrs& attrs) {
    const Tensor input = attrs.images(call, call.input(0));
    const Shape shape = read_four_sizes(call.input(1));
    const Tensor gradient = attrs.images(call, call.input(2));
    const Convolution convolution = attrs.convolution(input.shape(), shape);
    expect_gradient_shape(gradient, convolution.output_shape());
    if (shape.element_count() == 0 || input.size() == 0 || gradient.size() == 0) {
      return allocate_zeros(call, dtype_of<T>, shape);
    }
    return with_shape(gradient_of_filter<T>(call, convolution, input, gradient), shape);
  }
};

/// Integers wrap round. They are too rare to be worth a quick kernel.
Tensor convolve_integers(const KernelCall& call, const ConvolutionAttrs& attrs) {
  const Tensor input = attrs.images(call, call.input(0));
  const Convolution convolution = attrs.convolution(input.shape(), call.input(1).shape());
  Tensor result = allocate_zeros(call, DType::int32, convolution.output_shape());
  const std::int64_t outputs = convolution.output_channels();
  for (std::int64_t i = 0; int& sum : result.mutable_values<int>()) {
    const std::int64_t channel = i % outputs;
    convolution.window.for_each_tap(i++ / outputs, [&](std::int64_t tap, std::int64_t pixel) {
      const int* x =
          &input.values<int>()[(pixel * convolution.groups + channel / convolution.group_outputs) *
                               convolution.group_inputs];
      const int* w =
          &call.input(1).values<int>()[tap * convolution.group_inputs * outputs + channel];
      for (std::int64_t k = 0; k < convolution.group_inputs; ++k)
        sum = plus(sum, times(x[k], w[k * outputs]));
    });
  }
  return from_channels_last(call, attrs.layout(), std::move(result));
}

/// What TensorFlow's tools make of a MirrorPad and a Conv2D, with or without a ResizeBilinear
/// first.
Values fused_convolution(const Node& node, const Values& in) {
  Value images = in[0];
  if (in.size() == 4) {
    const Attrs grid = {{"align_corners", node.attr<bool>("resize_align_corners")}};
    images = cast(apply_op("ResizeBilinear", {images, in[1]}, grid), images.dtype());
  }
  images = apply_op("MirrorPad", {images, in[in.size() - 2]},
                    {{"mode", node.attr<std::string>("mode")}});
  return {apply_op("Conv2D", {images, in.back()},
                   {{"strides", node.attr<std::vector<std::int64_t>>("strides")},
                    {"padding", node.attr<std::string>("padding")}})};
}

Term describe_output(Describer& op, const ConvolutionAttrs& attrs) {
  const Term images = op.input(0);
  const Convolution convolution =
      attrs.convolution(attrs.image_sizes(images.shape()), op.input(1).shape());
  if (attrs.layout() != Layout::channels_last || !is_floating(images.dtype()) ||
      images.size() == 0 || count_in(convolution.output_shape()) == 0) {
    throw Declined();
  }
  return dispatch<Floats>(images.dtype(), [&]<class T>() {
    return describe_convolution<T>(op, convolution, attrs.cache);
  });
}

Kernel output_kernel(const Node& node, bool depthwise) {
  const ConvolutionAttrs attrs(node, depthwise);
  const DType dtype = node.attr<DType>("T");
  const auto compute =
      dtype == DType::int32 && !depthwise
          ? &convolve_integers
          : dispatch<Floats>(dtype, []<class T>() { return &ConvolutionKernels<T>::output; });
  return described([=](KernelCall& call) { return compute(call, attrs); },
                   [=](Describer& op) { return describe_output(op, attrs); });
}

void add_convolution_family(OpRegistry& ops, const std::string& name, bool depthwise) {
  const auto add = [&](OpDef op, KernelMaker kernel) {
    op.outputs = {"output: T"};
    op.defaults = {{"data_format", "NHWC"},
                   {"dilations", std::vector<std::int64_t>{1, 1, 1, 1}},
                   {"explicit_paddings", std::vector<std::int64_t>{}}};
    if (!depthwise) op.defaults.set("use_cudnn_on_gpu", true);
    op.kernel = std::move(kernel);
    ops.add(std::move(op));
  };
  const auto of_floats = [=](auto pick) {
    return for_floats_with<ConvolutionAttrs>(pick, depthwise);
  };
  add({.name = name,
       .inputs = {"input: T", "filter: T"},
       .shape = [depthwise](const Node& node) { return convolution_shape(node, depthwise); }},
      [depthwise](const Node& node) { return output_kernel(node, depthwise); });
  add({.name = name + "BackpropInput",
       .inputs = {"input_sizes: int32", "filter: T", "out_backprop: T"},
       .shape = image_shape_given_by(0)},
      of_floats([]<class T>() { return &ConvolutionKernels<T>::input_gradient; }));
  add({.name = name + "BackpropFilter",
       .inputs = {"input: T", "filter_sizes: int32", "out_backprop: T"},
       .shape = image_shape_given_by(1)},
      of_floats([]<class T>() { return &ConvolutionKernels<T>::filter_gradient; }));
}

}  // namespace

void add_convolution_ops(OpRegistry& ops) {
  add_convolution_family(ops, "Conv2D", false);
  add_convolution_family(ops, "DepthwiseConv2dNative", true);
  ops.add({.name = "FusedPadConv2D",
           .inputs = {"input: T", "paddings: int32", "filter: T"},
           .outputs = {"output: T"},
           .shape = first_input_rank,
           .kernel = composite(fused_convolution)});
  ops.add({.name = "FusedResizeAndPadConv2D",
           .inputs = {"input: T", "size: int32", "paddings: int32", "filter: T"},
           .outputs = {"output: T"},
           .defaults = {{"resize_align_corners", false}},
           .shape = first_input_rank,
           .kernel = composite(fused_convolution)});
}

}  // namespace sluice

/// Convolution and pooling in three dimensions, by way of the ops for two. A batch of volumes is
/// [batch, planes, rows, columns, channels].

#include <sluice/ops.h>

#include "kernels/math/segments.h"
#include "kernels/nn/window.h"
#include "kernels/support/arguments.h"
#include "kernels/support/copying.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"
#include "kernels/support/subgraph.h"

namespace sluice {
namespace {

/// A node's window as the attrs of two flat ones: within each plane, and through the planes.
struct VolumeAttrs {
  explicit VolumeAttrs(const Node& node) : layout(layout_of(node)) {
    read_choice(node, "padding", {"SAME", "VALID"});
    within = through = {{"padding", node.attr<std::string>("padding")}};
    for (const char* name : {"strides", "dilations", "ksize"}) {
      if (node.attrs().find(name) == nullptr) continue;
      const auto& given = node.attr<std::vector<std::int64_t>>(name);
      if (given.size() != 5)
        throw error("the attr '{}' must have 5 sizes, but is [{}]", name, joined(given));
      const Shape sizes = to_channels_last(layout, Shape(given));
      within.set(name, std::vector{sizes[0], sizes[2], sizes[3], sizes[4]});
      through.set(name, std::vector<std::int64_t>{sizes[0], sizes[1], 1, sizes[4]});
    }
  }

  /// With the channels last.
  Shape sizes_of(const PartialShape& volumes) const {
    if (!volumes.has_rank()) return PartialShape::of_rank(5).sizes();
    if (volumes.rank() != 5)
      throw error("volumes must have 5 axes, but have the shape {}", volumes);
    return to_channels_last(layout, volumes.sizes());
  }

  Window place_through(const Shape& sizes, std::int64_t taps) const {
    return WindowAttrs(through).place({sizes[0], sizes[1], 1, 1}, taps, 1);
  }

  /// With the channels last. `taps` starts with the window's three sizes.
  Shape output_sizes(const Shape& sizes, const Shape& taps, std::int64_t channels) const {
    const Window flat = WindowAttrs(within).place(subshape(sizes, 1), taps[1], taps[2]);
    return {sizes[0], place_through(sizes, taps[0]).rows.output, flat.rows.output,
            flat.columns.output, channels};
  }

  Layout layout;
  Attrs within, through;
};

// Pooling: first within each plane, and then through the planes.

PartialShape volume_pool_shape(const Node& node) {
  const VolumeAttrs attrs(node);
  const Shape sizes = attrs.sizes_of(node.input(0).shape());
  const Shape taps =
      to_channels_last(attrs.layout, Shape(node.attr<std::vector<std::int64_t>>("ksize")));
  return from_channels_last(attrs.layout, attrs.output_sizes(sizes, subshape(taps, 1), sizes[4]));
}

/// The two steps of a pool, and what goes into and comes out of each.
struct PoolSteps {
  PoolSteps(const Node& node, Value given, const std::string& op)
      : attrs(node), volumes(with_channels_last(given)) {
    const Values in = sizes_in(volumes, 5);
    planes = reshape(volumes, stack({in[0] * in[1], in[2], in[3], in[4]}));
    pooled_planes = apply_op(op, {planes}, attrs.within);
    const Values flat = sizes_in(pooled_planes, 4);
    columns = reshape(pooled_planes, stack({in[0], in[1], flat[1] * flat[2], in[4]}));
    pooled_columns = apply_op(op, {columns}, attrs.through);
    output_sizes = stack({in[0], sizes_in(pooled_columns, 4)[1], flat[1], flat[2], in[4]});
  }

  static Values sizes_in(Value x, int rank) {
    return x.graph().add({"Unpack", {shape_of(x)}, {{"num", rank}}}).outputs();
  }
  static Value shaped_like(Value model, Value x) { return reshape(x, shape_of(model)); }

  Value with_channels_last(Value x) const {
    return attrs.layout == Layout::channels_last ? x : transpose(x, {0, 2, 3, 4, 1});
  }
  Value in_own_layout(Value x) const {
    return attrs.layout == Layout::channels_last ? x : transpose(x, {0, 4, 1, 2, 3});
  }
  Value as_output(Value x) const { return in_own_layout(reshape(x, output_sizes)); }

  /// Goes back through both steps by step(its input, its output, the gradient of that, its attrs).
  template <class F>
  Value backward(Value gradient, F step) const {
    const Value middle =
        step(columns, pooled_columns, shaped_like(pooled_columns, with_channels_last(gradient)),
             attrs.through);
    return in_own_layout(shaped_like(
        volumes, step(planes, pooled_planes, shaped_like(pooled_planes, middle), attrs.within)));
  }

  VolumeAttrs attrs;
  Value volumes, planes, pooled_planes, columns, pooled_columns, output_sizes;
};

Values pool_volumes(const Node& node, const Values& in) {
  const PoolSteps steps(node, in[0], node.op() == "MaxPool3D" ? "MaxPool" : "AvgPool");
  return {steps.as_output(steps.pooled_columns)};
}

Values max_pool_volume_gradient(const Node& node, const Values& in) {
  return {PoolSteps(node, in[0], "MaxPool")
              .backward(in[2], [](Value x, Value y, Value dy, const Attrs& attrs) {
                return apply_op("MaxPoolGrad", {x, y, dy}, attrs);
              })};
}

Values average_pool_volume_gradient(const Node& node, const Values& in) {
  const Value zeros = apply_op("Fill", {in[0], Operand(0).in(in[0].graph(), in[1].dtype())});
  return {PoolSteps(node, zeros, "AvgPool")
              .backward(in[1], [](Value x, Value /*y*/, Value dy, const Attrs& attrs) {
                return apply_op("AvgPoolGrad", {shape_of(x), dy}, attrs);
              })};
}

Values pick_at_volume_maxima(const Node& node, const Values& in) {
  const PoolSteps steps(node, in[0], "MaxPool");
  const auto pick = [](Value x, Value y, Value from, const Attrs& attrs) {
    return apply_op("MaxPoolGradGrad", {x, y, PoolSteps::shaped_like(x, from)}, attrs);
  };
  const Value middle =
      pick(steps.planes, steps.pooled_planes, steps.with_channels_last(in[2]), steps.attrs.within);
  return {steps.as_output(pick(steps.columns, steps.pooled_columns, middle, steps.attrs.through))};
}

// Convolution: the planes under the window become channels of one image.

/// How a convolution of volumes, with their channels last, maps to one of images.
class PlaneStacker {
 public:
  PlaneStacker(const KernelCall& call, const VolumeAttrs& attrs, const Shape& volumes,
               const Shape& filter)
      : call_(call), volumes_(volumes), filter_(filter), sources_(call) {
    if (filter.rank() != 5)
      throw error("the filter must have 5 axes, but has the shape {}", filter);
    output_ = attrs.output_sizes(volumes, filter, filter[4]);
    const Window window = attrs.place_through(volumes, filter[0]);
    sources_.assign(multiply_sizes(count_in(output_, 0, 2), filter[0]), -1);
    for (std::int64_t plane = 0; plane < window.outputs(); ++plane) {
      window.for_each_tap(plane, [&](std::int64_t tap, std::int64_t source) {
        sources_[plane * filter[0] + tap] = source;
      });
    }
  }

  const Shape& output_shape() const { return output_; }
  Shape images_shape() const {
    return {count_in(output_, 0, 2), volumes_[2], volumes_[3],
            multiply_sizes(volumes_[4], filter_[0])};
  }
  Shape flat_filter_shape() const {
    return {filter_[1], filter_[2], filter_[3] * filter_[0], filter_[4]};
  }

  /// Each channel is followed by its copies from the other planes, which keeps groups together.
  Tensor images(const Tensor& volumes) const {
    Tensor result = allocate_zeros(call_, volumes.dtype(), images_shape());
    const std::int64_t taps = filter_[0];
    const std::int64_t size = count_in(volumes_, 2);
    for (std::int64_t i = 0; i < std::ssize(sources_); ++i) {
      if (sources_[i] < 0) continue;
      copy_region(volumes, {{size}, {1}, sources_[i] * size}, result,
                  {{size}, {taps}, i / taps * size * taps + i % taps});
    }
    return result;
  }
  Tensor gradient_of_volumes(const Tensor& of_images) const {
    const std::int64_t size = count_in(volumes_, 2);
    const Tensor planes =
        reordered(call_, of_images.reshaped({of_images.shape()[0], size, filter_[0]}), {0, 2, 1});
    return sum_segments(call_, planes.reshaped({std::ssize(sources_), size}),
                        vector_of(call_, sources_), count_in(volumes_, 0, 2))
        .reshaped(volumes_);
  }

  Tensor flat_filter(const Tensor& filter) const {
    return reordered(call_, filter, {1, 2, 3, 0, 4}).reshaped(flat_filter_shape());
  }
  Tensor gradient_of_filter(const Tensor& of_flat) const {
    return reordered(call_,
                     of_flat.reshaped({filter_[1], filter_[2], filter_[3], filter_[0], filter_[4]}),
                     {3, 0, 1, 2, 4});
  }

  Tensor flat_gradient(const Tensor& of_output) const {
    expect_gradient_shape(of_output, output_);
    return of_output.reshaped(join_shapes({count_in(output_, 0, 2)}, subshape(output_, 2)));
  }

 private:
  const KernelCall& call_;
  Shape volumes_, filter_, output_;
  /// For each plane of the output and each tap, the plane of the input, or -1 for padding.
  Positions sources_;
};

/// The op of two dimensions that does the work of a node of three.
struct FlatConvolution : VolumeAttrs {
  FlatConvolution(const Node& node, const std::string& op, int sizes_input)
      : VolumeAttrs(node),
        flat(node, flat_types(node, sizes_input), op, within),
        is_first_version(!node.op().ends_with("V2")) {}

  static std::vector<DType> flat_types(const Node& node, int sizes_input) {
    std::vector<DType> types(node.inputs().size(), node.attr<DType>("T"));
    if (sizes_input >= 0) types[sizes_input] = DType::int32;
    return types;
  }

  Tensor volumes(const KernelCall& call, int input) const {
    sizes_of(call.input(input).shape());
    return to_channels_last(call, layout, call.input(input));
  }
  /// The first version of a backprop op takes a tensor in place of its sizes.
  Shape stated_sizes(const Tensor& input) const {
    return is_first_version ? input.shape() : read_sizes(input, "the sizes");
  }

  Subgraph flat;
  bool is_first_version;
};

Tensor convolve_volumes(const KernelCall& call, const FlatConvolution& op) {
  const Tensor volumes = op.volumes(call, 0);
  const PlaneStacker stacker(call, op, volumes.shape(), call.input(1).shape());
  const Tensor output =
      op.flat(call, {stacker.images(volumes), stacker.flat_filter(call.input(1))})[0];
  return from_channels_last(call, op.layout, output.reshaped(stacker.output_shape()));
}

Tensor volume_input_gradient(const KernelCall& call, const FlatConvolution& op) {
  const PlaneStacker stacker(call, op, op.sizes_of(op.stated_sizes(call.input(0))),
                             call.input(1).shape());
  const Tensor of_images = op.flat(
      call, {integer_vector(call, DType::int32, stacker.images_shape()),
             stacker.flat_filter(call.input(1)), stacker.flat_gradient(op.volumes(call, 2))})[0];
  return from_channels_last(call, op.layout, stacker.gradient_of_volumes(of_images));
}

Tensor volume_filter_gradient(const KernelCall& call, const FlatConvolution& op) {
  const Tensor volumes = op.volumes(call, 0);
  const PlaneStacker stacker(call, op, volumes.shape(), op.stated_sizes(call.input(1)));
  return stacker.gradient_of_filter(op.flat(
      call,
      {stacker.images(volumes), integer_vector(call, DType::int32, stacker.flat_filter_shape()),
       stacker.flat_gradient(op.volumes(call, 2))})[0]);
}

PartialShape volume_convolution_shape(const Node& node) {
  const VolumeAttrs attrs(node);
  const PartialShape& filter = node.input(1).shape();
  return from_channels_last(attrs.layout,
                            attrs.output_sizes(attrs.sizes_of(node.input(0).shape()),
                                               {filter[0], filter[1], filter[2]}, filter[4]));
}

void add_volume_convolution_ops(OpRegistry& ops) {
  const auto add = [&](OpDef op, auto compute, const char* flat_op, int sizes_input) {
    op.outputs = {"output: T"};
    op.defaults.set("dilations", std::vector<std::int64_t>(5, 1));
    op.kernel = [=](const Node& node) {
      return [compute, flat = FlatConvolution(node, flat_op, sizes_input)](KernelCall& call) {
        return compute(call, flat);
      };
    };
    ops.add(std::move(op));
  };
  const Attrs format = {{"data_format", "NDHWC"}};
  add({.name = "Conv3D",
       .inputs = {"input: T", "filter: T"},
       .defaults = format,
       .shape = volume_convolution_shape},
      convolve_volumes, "Conv2D", -1);
  add({.name = "Conv3DBackpropInput",
       .inputs = {"input: T", "filter: T", "out_backprop: T"},
       .shape = same_shape_as<0>},
      volume_input_gradient, "Conv2DBackpropInput", 0);
  add({.name = "Conv3DBackpropInputV2",
       .inputs = {"input_sizes: Tshape", "filter: T", "out_backprop: T"},
       .defaults = {{"data_format", "NDHWC"}, {"Tshape", DType::int32}},
       .shape = shape_given_by<0>},
      volume_input_gradient, "Conv2DBackpropInput", 0);
  add({.name = "Conv3DBackpropFilter",
       .inputs = {"input: T", "filter: T", "out_backprop: T"},
       .shape = same_shape_as<1>},
      volume_filter_gradient, "Conv2DBackpropFilter", 1);
  add({.name = "Conv3DBackpropFilterV2",
       .inputs = {"input: T", "filter_sizes: int32", "out_backprop: T"},
       .defaults = format,
       .shape = shape_given_by<1>},
      volume_filter_gradient, "Conv2DBackpropFilter", 1);
}

}  // namespace

void add_volume_ops(OpRegistry& ops) {
  add_volume_convolution_ops(ops);
  Attrs defaults = {{"data_format", "NDHWC"}};
  const auto add = [&](const char* name, std::vector<std::string> inputs, ShapeRule shape,
                       Values (*formula)(const Node&, const Values&)) {
    ops.add({.name = name,
             .inputs = std::move(inputs),
             .outputs = {"output: T"},
             .defaults = defaults,
             .shape = std::move(shape),
             .kernel = composite(formula)});
  };
  add("MaxPool3D", {"input: T"}, volume_pool_shape, pool_volumes);
  add("AvgPool3D", {"input: T"}, volume_pool_shape, pool_volumes);
  add("AvgPool3DGrad", {"orig_input_shape: int32", "grad: T"}, shape_given_by<0>,
      average_pool_volume_gradient);
  add("MaxPool3DGradGrad", {"orig_input: T", "orig_output: T", "grad: T"}, volume_pool_shape,
      pick_at_volume_maxima);
  defaults.set("T", DType::float32);
  defaults.set("TInput", DType::float32);
  add("MaxPool3DGrad", {"orig_input: TInput", "orig_output: TInput", "grad: T"}, same_shape_as<0>,
      max_pool_volume_gradient);
}

}  // namespace sluice

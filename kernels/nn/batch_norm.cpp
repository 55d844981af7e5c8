/// FusedBatchNorm and its gradient. A batch's statistics are kept in doubles, whatever the images'
/// type.

#include <cmath>
#include <string>

#include <sluice/ops.h>

#include "kernels/nn/channel_layout.h"
#include "kernels/support/broadcast.h"
#include "kernels/support/elementwise.h"
#include "kernels/support/families.h"
#include "kernels/support/scratch_memory.h"
#include "kernels/support/subgraph.h"

namespace sluice {
namespace {

struct BatchNormAttrs {
  explicit BatchNormAttrs(const Node& node)
      : layout(layout_of(node)),
        epsilon(node.attr<float>("epsilon")),
        is_training(node.attr<bool>("is_training")) {
    if (node.attrs().find("exponential_avg_factor") != nullptr) {
      new_share = node.attr<float>("exponential_avg_factor");
    }
    if (node.output(1).dtype() != node.output(0).dtype()) {
      throw error("statistics of type {} are not supported for images of type {}",
                  node.output(1).dtype(), node.output(0).dtype());
    }
  }

  Layout layout;
  double epsilon;
  bool is_training;
  /// The weight of this batch in the running statistics.
  double new_share = 1;
};

/// A number for each channel.
using PerChannel = ScratchVector<double>;

/// Images as a matrix, with a row for each pixel and a column for each channel. It must outlive
/// the PerChannels that it gives.
template <class T>
class Pixels {
 public:
  Pixels(const KernelCall& call, Layout layout, const Tensor& images)
      : call_(call), layout_(layout) {
    if (images.rank() != 4 && images.rank() != 5) {
      throw error("images must have 4 or 5 axes, but are {}", describe(images));
    }
    images_ = to_channels_last(call, layout, images);
    channels_ = images_.shape()[images_.rank() - 1];
    count_ = images_.size() == 0 ? 0 : images_.size() / channels_;
  }

  const T* data() const { return images_.values<T>().data(); }
  double count() const { return static_cast<double>(count_); }

  /// The elements of an input that has one for each channel: as they are, or as doubles.
  const T* given(int input, const char* what) const {
    return per_channel(input, what).template values<T>().data();
  }
  PerChannel read(int input, const char* what) const {
    const Tensor& tensor = per_channel(input, what);
    return dispatch<Floats>(tensor.dtype(), [&]<class U>() {
      return PerChannel(tensor.values<U>().begin(), tensor.values<U>().end(), call_);
    });
  }

  /// A vector of element(channel).
  template <class F>
  Tensor vector_of(F element) const {
    Tensor result = call_.allocate(dtype_of<T>, {channels_});
    T* out = result.mutable_values<T>().data();
    for (std::int64_t c = 0; c < channels_; ++c) out[c] = static_cast<T>(element(c));
    return result;
  }

  /// The sums over the pixels of term(index of an element, its channel).
  template <class F>
  PerChannel sums_of(F term) const {
    PerChannel sums(channels_, call_);
    run_vectorized([=, totals = sums.data(), count = count_, channels = channels_] {
      for (std::int64_t at = 0; at < count * channels; at += channels) {
        simd_for(channels, [&](std::int64_t c) { totals[c] += term(at + c, c); });
      }
    });
    return sums;
  }

  template <class F>
  PerChannel means_of(F term) const {
    PerChannel means = sums_of(term);
    for (double& mean : means) mean /= count();
    return means;
  }

  /// Images of element(index, channel), in the original layout.
  template <class F>
  Tensor images_of(F element) const {
    Tensor result = call_.allocate(dtype_of<T>, images_.shape());
    T* out = result.mutable_values<T>().data();
    const std::int64_t channels = channels_;
    for_each_range(call_, count_, 2 * channels, [&](std::int64_t first, std::int64_t last) {
      run_vectorized([=] {
        for (std::int64_t at = first * channels; at < last * channels; at += channels) {
          simd_for(channels,
                   [&](std::int64_t c) { out[at + c] = static_cast<T>(element(at + c, c)); });
        }
      });
    });
    return from_channels_last(call_, layout_, std::move(result));
  }

 private:
  const Tensor& per_channel(int input, const char* what) const {
    const Tensor& tensor = call_.input(input);
    if (tensor.shape() != Shape{channels_}) {
      throw error("the {} must have the shape [{}], but is {}", what, channels_, describe(tensor));
    }
    return tensor;
  }

  const KernelCall& call_;
  Layout layout_;
  Tensor images_;
  std::int64_t channels_ = 0;
  std::int64_t count_ = 0;
};

PerChannel inverse_deviations(const PerChannel& variances, double epsilon) {
  PerChannel inverses(variances, variances.get_allocator());
  for (double& element : inverses) element = 1 / std::sqrt(element + epsilon);
  return inverses;
}

/// Sets output 1 or 2, the running mean or variance, from that of this batch times `correction`.
template <class T>
void set_running_statistic(KernelCall& call, const BatchNormAttrs& attrs, const Pixels<T>& pixels,
                           int port, const PerChannel& batch, double correction) {
  const double share = attrs.new_share;
  const PerChannel former =
      share == 1 ? PerChannel(call) : pixels.read(port + 2, "running statistic");
  call.set_output(port, pixels.vector_of([&](std::int64_t c) {
    return share * correction * batch[c] + (share == 1 ? 0 : (1 - share) * former[c]);
  }));
}

template <class T>
void normalize_by_batch(KernelCall& call, const BatchNormAttrs& attrs) {
  const Pixels<T> pixels(call, attrs.layout, call.input(0));
  const T* x = pixels.data();
  PerChannel scale = pixels.read(1, "scale");
  const PerChannel offset = pixels.read(2, "offset");
  const PerChannel mean = pixels.means_of([=](auto i, auto) { return x[i]; });
  const PerChannel variance =
      pixels.means_of([&](auto i, auto c) { return (x[i] - mean[c]) * (x[i] - mean[c]); });
  const PerChannel inverse = inverse_deviations(variance, attrs.epsilon);
  for (std::size_t c = 0; c < scale.size(); ++c) scale[c] *= inverse[c];

  set_running_statistic(call, attrs, pixels, 1, mean, 1);
  set_running_statistic(call, attrs, pixels, 2, variance,
                        pixels.count() > 1 ? pixels.count() / (pixels.count() - 1) : 1);
  call.set_output(
      0, pixels.images_of([&](auto i, auto c) { return (x[i] - mean[c]) * scale[c] + offset[c]; }));
  call.set_output(3, pixels.vector_of([&](auto c) { return mean[c]; }));
  call.set_output(4, pixels.vector_of([&](auto c) { return variance[c]; }));
}

template <class T>
void normalize_by_inputs(KernelCall& call, const BatchNormAttrs& attrs) {
  const Pixels<T> pixels(call, attrs.layout, call.input(0));
  const T* const scale = pixels.given(1, "scale");
  const T* const offset = pixels.given(2, "offset");
  const T* const mean = pixels.given(3, "mean");
  const T* const variance = pixels.given(4, "variance");
  const Tensor factors = pixels.vector_of(
      [&](auto c) { return scale[c] / std::sqrt(variance[c] + static_cast<T>(attrs.epsilon)); });
  call.set_output(0, pixels.images_of(
                         [=, x = pixels.data(), factor = factors.values<T>().data()](
                             auto i, auto c) { return (x[i] - mean[c]) * factor[c] + offset[c]; }));
  for (const int port : {1, 2, 3, 4}) call.set_output(port, call.input(4 - port % 2));
}

/// The same, so that it fuses with the bias before it and the activation after it.
void describe_normalizing(Describer& op, const BatchNormAttrs& attrs) {
  const Term x = op.input(0);
  if (attrs.is_training || (x.rank() != 4 && x.rank() != 5) || x.size() == 0) throw Declined();
  const int axis = channel_axis(attrs.layout, x.rank());
  for (const int input : {1, 2, 3, 4}) {
    if (op.input(input).shape() != Shape{x.shape()[axis]}) throw Declined();
  }
  const auto spread = [&](Term vector) {
    Shape shape = vector.shape();
    while (shape.rank() < x.rank() - axis) shape.push_back(1);
    return vector.reshaped(shape);
  };
  const Term factors = op.input(1) / sqrt(op.input(4) + static_cast<float>(attrs.epsilon));
  op.set_output(0, (x - spread(op.input(3))) * spread(factors) + spread(op.input(2)));
  for (const int port : {1, 2, 3, 4}) op.forward(4 - port % 2, port);
  if (op.output_count() > 5) op.set_output(5, x.number(0));
}

template <class T>
void batch_norm(KernelCall& call, const BatchNormAttrs& attrs) {
  attrs.is_training ? normalize_by_batch<T>(call, attrs) : normalize_by_inputs<T>(call, attrs);
  if (call.output_count() > 5) call.set_output(5, T{0});
}

Kernel batch_norm_kernel(const Node& node) {
  return described(
      for_floats_with<BatchNormAttrs>([]<class T>() { return &batch_norm<T>; })(node),
      [attrs = BatchNormAttrs(node)](Describer& op) { describe_normalizing(op, attrs); });
}

template <class T>
void batch_norm_gradient(KernelCall& call, const BatchNormAttrs& attrs) {
  expect_alike(call.input(0), call.input(1));
  const Pixels<T> gradients(call, attrs.layout, call.input(0));
  const Pixels<T> pixels(call, attrs.layout, call.input(1));
  const T* dy = gradients.data();
  const T* x = pixels.data();
  const PerChannel scale = pixels.read(2, "scale");
  const PerChannel mean = pixels.read(3, "mean");
  const PerChannel inverse = inverse_deviations(pixels.read(4, "variance"), attrs.epsilon);
  const auto normalized = [&](auto i, auto c) { return (x[i] - mean[c]) * inverse[c]; };
  const PerChannel doffset = pixels.sums_of([=](auto i, auto) { return dy[i]; });
  const PerChannel dscale =
      pixels.sums_of([&](auto i, auto c) { return dy[i] * normalized(i, c); });

  // In training the statistics depend on the images too.
  const double share = 1 / pixels.count();
  const auto through_statistics = [&](auto i, auto c) {
    return (dy[i] - share * (doffset[c] + normalized(i, c) * dscale[c])) * scale[c] * inverse[c];
  };
  const auto direct = [&](auto i, auto c) { return dy[i] * scale[c] * inverse[c]; };
  call.set_output(
      0, attrs.is_training ? pixels.images_of(through_statistics) : pixels.images_of(direct));
  call.set_output(1, pixels.vector_of([&](auto c) { return dscale[c]; }));
  call.set_output(2, pixels.vector_of([&](auto c) { return doffset[c]; }));
  for (const int unused : {3, 4}) call.set_output(unused, call.allocate(dtype_of<T>, {0}));
}

/// The first output is like the images, and the next `vector_count` have an element per channel.
ShapeRule batch_norm_shapes(int scale_input, int vector_count) {
  return [=](const Node& node, std::span<ValueType> outputs) {
    const PartialShape& images = node.input(0).shape();
    const PartialShape channels = {images[channel_axis(layout_of(node), images.rank())]};
    outputs[0].shape = images;
    for (ValueType& output : outputs.subspan(1, vector_count)) {
      output.shape = refine(channels, node.input(scale_input).shape());
    }
  };
}

void add_batch_norm_version(OpRegistry& ops, const std::string& version) {
  const std::string u = version.empty() ? ": T" : ": U";
  const Attrs defaults = {{"epsilon", 1e-4}, {"data_format", "NHWC"}, {"is_training", true}};
  OpDef forward = {.name = "FusedBatchNorm" + version,
                   .inputs = {"x: T", "scale" + u, "offset" + u, "mean" + u, "variance" + u},
                   .outputs = {"y: T", "batch_mean" + u, "batch_variance" + u,
                               "reserve_space_1" + u, "reserve_space_2" + u},
                   .defaults = defaults,
                   .shape = batch_norm_shapes(1, 4),
                   .kernel = batch_norm_kernel};
  forward.defaults.set("exponential_avg_factor", 1.0);
  OpDef backward = {
      .name = "FusedBatchNormGrad" + version,
      .inputs = {"y_backprop: T", "x: T", version.empty() ? "scale: T" : "scale: float32",
                 "reserve_space_1" + u, "reserve_space_2" + u},
      .outputs = {"x_backprop: T", "scale_backprop" + u, "offset_backprop" + u,
                  "reserve_space_3" + u, "reserve_space_4" + u},
      .defaults = defaults,
      .shape = batch_norm_shapes(2, 2),
      .kernel = for_floats_with<BatchNormAttrs>([]<class T>() { return &batch_norm_gradient<T>; })};
  if (version == "V3") {
    forward.outputs.push_back("reserve_space_3" + u);
    backward.inputs.push_back("reserve_space_3" + u);
    backward.outputs[3] = "reserve_space_4" + u;
    backward.outputs[4] = "reserve_space_5" + u;
  }
  ops.add(std::move(forward));
  ops.add(std::move(backward));
}

/// The first batch norm, which is for inference alone.
Values normalise_globally(const Node& node, const Values& in) {
  const Value inverse = apply_op("Rsqrt", {in[2] + node.attr<float>("variance_epsilon")});
  return {(in[0] - in[1]) *
              (node.attr<bool>("scale_after_normalization") ? inverse * in[4] : inverse) +
          in[3]};
}

}  // namespace

void add_batch_norm_ops(OpRegistry& ops) {
  ops.add({.name = "BatchNormWithGlobalNormalization",
           .inputs = {"t: T", "m: T", "v: T", "beta: T", "gamma: T"},
           .outputs = {"result: T"},
           .shape = broadcast_inputs_shape,
           .kernel = composite(normalise_globally)});
  for (const char* version : {"", "V2", "V3"}) add_batch_norm_version(ops, version);
}

}  // namespace sluice

/// FusedBatchNorm and its backprop op. With r = 1 / sqrt(variance + epsilon) and n = (x - mean) r,
/// the first gives n scale + offset. Its outputs 3 and 4 are the mean and variance that it used.

#include "gradients/rules/families.h"
#include "gradients/rules/support.h"

namespace sluice::rules {
namespace {

/// Passes between images and vectors that have an element for each of their channels.
class Channels {
 public:
  Channels(const Node& node, Value images) : images_(images) {
    const auto& format = node.attr<std::string>("data_format");
    const int rank =
        images.shape().rank() > 1 ? images.shape().rank() : static_cast<int>(format.size());
    axis_ = format.starts_with("NC") ? 1 : rank - 1;
    for (int axis = 0; axis < rank; ++axis) {
      if (axis != axis_) other_axes_.push_back(axis);
    }
  }

  /// A vector, made to broadcast against the images.
  Value each(Value vector) const {
    std::vector<int> sizes(other_axes_.size() + 1 - axis_, 1);
    sizes[0] = -1;
    return sizes.size() == 1 ? vector : reshape(vector, sizes);
  }
  Value sums(Value images) const { return sum(images, other_axes_); }
  Value pixel_count() const {
    return cast(product_of(gather(sizes_of(images_), integers(images_, other_axes_))),
                images_.dtype());
  }

 private:
  Value images_;
  int axis_ = 0;
  std::vector<int> other_axes_;
};

Value inverse_deviation(const Node& node, Value variance) {
  return apply_op("Rsqrt", {variance + node.attr<float>("epsilon")});
}

/// The gradients of x, scale and offset, from that of the normalised images.
Gradients backpropagated(const Node& node, Value dy) {
  const bool is_training = node.attr<bool>("is_training");
  std::vector<Value> inputs = {dy, node.input(0), node.input(1),
                               is_training ? node.output(3) : node.input(3),
                               is_training ? node.output(4) : node.input(4)};
  // The later versions of the backprop op take only a float32 scale.
  const std::string version =
      dy.dtype() == DType::float32 ? node.op().substr(std::size("FusedBatchNorm") - 1) : "";
  if (version == "V3") inputs.push_back(node.output(5));
  const Node& backprop =
      node.graph().add({"FusedBatchNormGrad" + version, std::move(inputs),
                        attrs_of(node, {"epsilon", "data_format", "is_training"})});
  return {backprop.output(0), backprop.output(1), backprop.output(2)};
}

/// The statistics are inputs, which are also passed on.
Gradients inference_gradient(const Node& node, const Gradients& outputs) {
  const Gradients d = or_zeros(outputs, node);
  Gradients inputs = backpropagated(node, d[0]);
  const Value r = inverse_deviation(node, node.input(4));
  const Value gain = node.input(1) * r;
  inputs.push_back(d[1] + d[3] - inputs[2] * gain);
  inputs.push_back(d[2] + d[4] - 0.5 * inputs[1] * gain * r);
  return inputs;
}

/// The statistics are those of the batch. Outputs 1 and 2 blend them into the running ones.
Gradients training_gradient(const Node& node, const Gradients& outputs) {
  const Gradients d = or_zeros(outputs, node);
  Gradients inputs = backpropagated(node, d[0]);
  if (!outputs[1] && !outputs[2] && !outputs[3] && !outputs[4]) return inputs;

  const Value x = node.input(0);
  const Channels channels(node, x);
  const double share = node.attr<float>("exponential_avg_factor");
  const Value count = channels.pixel_count();
  const Value dmean = d[3] + share * d[1];
  const Value dvariance = d[4] + share * d[2] * count / maximum(count - 1, 1);
  const Value centred = x - channels.each(node.output(3));
  inputs[0] = inputs[0] + (channels.each(dmean) + 2 * centred * channels.each(dvariance)) / count;
  if (share != 1) inputs.insert(inputs.end(), {(1 - share) * d[1], (1 - share) * d[2]});
  return inputs;
}

/// The backprop op gives doffset = sum(dy), dscale = sum(dy n), and dx = u scale r. In inference u
/// is dy, and in training it is dy - (doffset + n dscale) / count.
Gradients backprop_gradient(const Node& node, const Gradients& outputs) {
  const Value dy = node.input(0);
  const Value x = node.input(1);
  const Value scale = cast_to(node.input(2), x.dtype());
  const Channels channels(node, x);
  const Value r = inverse_deviation(node, node.input(4));
  const Value centred = x - channels.each(node.input(3));
  const Value n = centred * channels.each(r);
  const Value weight = node.attr<bool>("is_training") ? 1 / channels.pixel_count()
                                                      : Operand(0).in(x.graph(), x.dtype());
  const Value dscale = channels.each(node.output(1));
  const Value u = dy - weight * (channels.each(node.output(2)) + n * dscale);

  const Value g_dx = or_zero(outputs[0], x);
  const Value g_u = g_dx * channels.each(scale * r);
  const Value g_gain = channels.sums(g_dx * u);
  const Value g_dscale =
      channels.each(or_zero(outputs[1], node.output(1)) - weight * channels.sums(g_u * n));
  const Value g_doffset =
      channels.each(or_zero(outputs[2], node.output(2)) - weight * channels.sums(g_u));
  const Value g_n = g_dscale * dy - weight * g_u * dscale;
  const Value g_x = g_n * channels.each(r);
  const Value g_r = g_gain * scale + channels.sums(g_n * centred);
  return {g_u + g_dscale * n + g_doffset, g_x, cast_to(g_gain * r, node.input(2).dtype()),
          -channels.sums(g_x), -0.5 * g_r * r * square(r)};
}

}  // namespace

void add_batch_norm_rules(GradientRules& rules) {
  for (const std::string version : {"", "V2", "V3"}) {
    rules.add("FusedBatchNorm" + version, [](const Node& node, const Gradients& outputs) {
      return node.attr<bool>("is_training") ? training_gradient(node, outputs)
                                            : inference_gradient(node, outputs);
    });
    rules.add("FusedBatchNormGrad" + version, backprop_gradient);
  }
}

}  // namespace sluice::rules

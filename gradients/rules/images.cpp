/// Pooling and resampling. Each is linear in its images, once any maxima have been found, so it and
/// its backprop op are each other's gradients.

#include <limits>

#include "gradients/rules/families.h"
#include "gradients/rules/support.h"

namespace sluice::rules {
namespace {

Attrs window_of(const Node& node) {
  return attrs_of(node, {"ksize", "strides", "padding", "explicit_paddings", "data_format"});
}

/// For each window over input 0, the element of v that lies where the window's maximum does.
Value at_maxima(const Node& node, Value v) {
  Value x = node.input(0);
  Attrs window = attrs_of(node, {"ksize", "strides", "padding", "data_format"});
  if (node.attr<std::string>("padding") == "EXPLICIT") {  // Which MaxPoolGradGrad does not take.
    const Value paddings = x.graph().constant(
        Tensor::of({4, 2}, node.attr<std::vector<std::int64_t>>("explicit_paddings")));
    const Operand lowest = -std::numeric_limits<double>::infinity();
    x = apply_op("PadV2", {x, paddings, lowest.in(x.graph(), x.dtype())});
    v = apply_op("Pad", {v, paddings});
    window.set("padding", "VALID");
  }
  return apply_op(node.op() + "Grad", {x, node.input(1), v}, window);
}

/// A MaxPool along the channels has no backprop op. The channels that tie share the gradient.
Value channel_pool_gradient(const Node& node, int count, Value dy) {
  const Value maxima = expand_dims(node.output(), -1);
  const Value groups = reshape(node.input(0), concat({sizes_of(dy), integers(dy, {count})}, 0));
  const Value is_maximum = cast(equal(groups, maxima), dy.dtype());
  return reshape_like(is_maximum * expand_dims(dy / sum(is_maximum, {-1}), -1), node.input(0));
}

/// `axes` is "" or "3D".
void add_pooling_rules(GradientRules& rules, const std::string& axes) {
  const std::string mean = "AvgPool" + axes;
  const std::string max = "MaxPool" + axes;
  rules.add(mean, [=](const Node& node, Value dy) {
    return Gradients{apply_op(mean + "Grad", {sizes_of(node.input(0)), dy}, window_of(node))};
  });
  rules.add(mean + "Grad", [=](const Node& node, Value g) {
    return Gradients{{}, apply_op(mean, {g}, window_of(node))};
  });
  rules.add(max, [=](const Node& node, Value dy) {
    const std::int64_t last = node.attr<std::vector<std::int64_t>>("ksize").back();
    if (node.attr<std::string>("data_format") == "NHWC" && last > 1)
      return Gradients{channel_pool_gradient(node, static_cast<int>(last), dy)};
    return Gradients{apply_op(max + "Grad", {node.input(0), node.output(), dy}, window_of(node))};
  });
  rules.add(max + "Grad", [](const Node& node, Value g) {
    return Gradients{{}, {}, at_maxima(node, g)};
  });
  rules.add(max + "GradGrad", [=](const Node& node, Value g) {
    return Gradients{
        {}, {}, apply_op(max + "Grad", {node.input(0), node.input(1), g}, window_of(node))};
  });
}

void add_later_pooling_rules(GradientRules& rules) {
  const auto by = [](const char* op, const Node& node, Value maxima, Value g) {
    const std::span window = node.inputs().last(2);
    return apply_op(op, {node.input(0), maxima, g, window[0], window[1]}, window_of(node));
  };
  rules.add("MaxPoolV2", [=](const Node& node, Value dy) {
    return Gradients{by("MaxPoolGradV2", node, node.output(), dy)};
  });
  rules.add("MaxPoolGradV2", [=](const Node& node, Value g) {
    return Gradients{{}, {}, by("MaxPoolGradGradV2", node, node.input(1), g)};
  });
  rules.add("MaxPoolGradGradV2", [=](const Node& node, Value g) {
    return Gradients{{}, {}, by("MaxPoolGradV2", node, node.input(1), g)};
  });
  rules.add("MaxPoolWithArgmax", [](const Node& node, Value dy) {
    return Gradients{apply_op("MaxPoolGrad", {node.input(0), node.output(), dy}, window_of(node))};
  });
}

/// Their backprop ops have no rules, so a second derivative is an error.
void add_neighbourhood_rules(GradientRules& rules) {
  rules.add("LRN", [](const Node& node, Value dy) {
    return Gradients{apply_op("LRNGrad", {dy, node.input(0), node.output()},
                              attrs_of(node, {"depth_radius", "bias", "alpha", "beta"}))};
  });
  rules.add("Dilation2D", [](const Node& node, Value dy) {
    const Values inputs = {node.input(0), node.input(1), dy};
    const Attrs attrs = attrs_of(node, {"strides", "rates", "padding"});
    return Gradients{apply_op("Dilation2DBackpropInput", inputs, attrs),
                     apply_op("Dilation2DBackpropFilter", inputs, attrs)};
  });
}

Attrs grid_of(const Node& node) { return attrs_of(node, {"align_corners", "half_pixel_centers"}); }

Value height_and_width(Value images) {
  return stack({size_along(images, 1), size_along(images, 2)});
}

void add_resize_rules(GradientRules& rules) {
  for (const std::string op : {"ResizeBilinear", "ResizeBicubic"}) {
    rules.add(op, [op](const Node& node, Value dy) {
      const Value x = node.input(0);
      if (!is_floating(x.dtype())) return Gradients();
      return Gradients{apply_op(op + "Grad", {dy, zero_gradient(x)}, grid_of(node))};
    });
    rules.add(op + "Grad", [op](const Node& node, Value g) {
      return Gradients{apply_op(op, {g, height_and_width(node.input(0))}, grid_of(node))};
    });
  }
  rules.add("ScaleAndTranslate", [](const Node& node, Value dy) {
    const Value x = node.input(0);
    const Value dx =
        apply_op("ScaleAndTranslateGrad",
                 {dy, zero_gradient(cast_to(x, dy.dtype())), node.input(2), node.input(3)},
                 attrs_of(node, {"kernel_type", "antialias"}));
    return Gradients{is_floating(x.dtype()) ? cast_to(dx, x.dtype()) : Value(),
                     {},
                     unknown_gradient(node, 2, node.input(2) * sum(dy)),
                     unknown_gradient(node, 3, node.input(3) * sum(dy))};
  });
  rules.add("ScaleAndTranslateGrad", [](const Node& node, Value g) {
    const Values inputs = {g, height_and_width(node.input(0)), node.input(2), node.input(3)};
    return Gradients{
        apply_op("ScaleAndTranslate", inputs, attrs_of(node, {"kernel_type", "antialias"})),
        {},
        unknown_gradient(node, 2, node.input(2) * sum(g)),
        unknown_gradient(node, 3, node.input(3) * sum(g))};
  });
  rules.add("ResizeNearestNeighbor", [](const Node& node, Value dy) {
    return Gradients{apply_op("ResizeNearestNeighborGrad", {dy, height_and_width(node.input(0))},
                              grid_of(node))};
  });
  rules.add("ResizeNearestNeighborGrad", [](const Node& node, Value g) {
    return Gradients{
        apply_op("ResizeNearestNeighbor", {g, height_and_width(node.input(0))}, grid_of(node))};
  });
}

/// The backprop op of the boxes has no rule, so a second derivative through that is an error.
Gradients crop_gradient(const Node& node, Value dy) {
  const Value images = node.input(0);
  const Value boxes = node.input(1);
  const Value sources = node.input(2);
  Gradients inputs(2);
  if (is_floating(images.dtype())) {
    Attrs attrs = attrs_of(node, {"method", "T"});
    inputs[0] = apply_op("CropAndResizeGradImage", {dy, boxes, sources, sizes_of(images)}, attrs);
  }
  if (node.attr<std::string>("method") == "bilinear") {
    inputs[1] = apply_op("CropAndResizeGradBoxes", {dy, images, boxes, sources});
  }
  return inputs;
}

}  // namespace

void add_image_rules(GradientRules& rules) {
  add_pooling_rules(rules, "");
  add_pooling_rules(rules, "3D");
  add_later_pooling_rules(rules);
  add_neighbourhood_rules(rules);
  add_resize_rules(rules);
  rules.add("CropAndResize", crop_gradient);
  rules.add("CropAndResizeGradImage", [](const Node& node, Value g) {
    const Values inputs = {g, node.input(1), node.input(2), height_and_width(node.input(0))};
    return Gradients{apply_op("CropAndResize", inputs, attrs_of(node, {"method"})),
                     unknown_gradient(node, 1, node.input(1) * cast_to(sum(g), DType::float32))};
  });
}

}  // namespace sluice::rules

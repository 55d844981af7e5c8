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
  return apply_op("MaxPoolGradGrad", {x, node.input(1), v}, window);
}

void add_pooling_rules(GradientRules& rules) {
  rules.add("AvgPool", [](const Node& node, Value dy) {
    return Gradients{apply_op("AvgPoolGrad", {sizes_of(node.input(0)), dy}, window_of(node))};
  });
  rules.add("AvgPoolGrad", [](const Node& node, Value g) {
    return Gradients{{}, apply_op("AvgPool", {g}, window_of(node))};
  });
  rules.add("MaxPool", [](const Node& node, Value dy) {
    return Gradients{apply_op("MaxPoolGrad", {node.input(0), node.output(), dy}, window_of(node))};
  });
  rules.add("MaxPoolGrad", [](const Node& node, Value g) {
    return Gradients{{}, {}, at_maxima(node, g)};
  });
  rules.add("MaxPoolGradGrad", [](const Node& node, Value g) {
    return Gradients{
        {}, {}, apply_op("MaxPoolGrad", {node.input(0), node.input(1), g}, window_of(node))};
  });
}

Attrs grid_of(const Node& node) { return attrs_of(node, {"align_corners", "half_pixel_centers"}); }

Value height_and_width(Value images) {
  return stack({size_along(images, 1), size_along(images, 2)});
}

void add_resize_rules(GradientRules& rules) {
  rules.add("ResizeBilinear", [](const Node& node, Value dy) {
    const Value x = node.input(0);
    if (!is_floating(x.dtype())) return Gradients();
    return Gradients{apply_op("ResizeBilinearGrad", {dy, zero_gradient(x)}, grid_of(node))};
  });
  rules.add("ResizeBilinearGrad", [](const Node& node, Value g) {
    return Gradients{
        apply_op("ResizeBilinear", {g, height_and_width(node.input(0))}, grid_of(node))};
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

/// Its backprop ops have no rules, so a second derivative is an error.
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
  add_pooling_rules(rules);
  add_resize_rules(rules);
  rules.add("CropAndResize", crop_gradient);
}

}  // namespace sluice::rules

#include "kernels/images/resampling.h"

#include "core/support/errors.h"
#include "kernels/support/arguments.h"
#include "kernels/support/shapes.h"

namespace sluice {

Shape resampled_shape(const Tensor& images, std::int64_t count, const Tensor& size) {
  expect_rank(images, 4, "the images");
  if (images.shape()[1] == 0 || images.shape()[2] == 0) {
    throw error("the images {} have no pixels", describe(images));
  }
  const Shape sizes = read_integers(size, "the size");
  if (sizes.rank() != 2 || sizes[0] <= 0 || sizes[1] <= 0) {
    throw error("the size must be a positive height and width, but is {}", sizes);
  }
  return {count, sizes[0], sizes[1], images.shape()[3]};
}

Shape resized_shape(const KernelCall& call) {
  expect_rank(call.input(0), 4, "the images");
  return resampled_shape(call.input(0), call.input(0).shape()[0], call.input(1));
}

PartialShape resize_shape(const Node& node) {
  const PartialShape& images = node.input(0).shape();
  const PartialShape size = value_as_shape(node.input(1));
  return {images[0], size[0], size[1], images[3]};
}

bool crops_to_nearest(const Node& node) {
  const auto& method = node.attr<std::string>("method");
  if (method != "bilinear" && method != "nearest") {
    throw error("the attr 'method' must be bilinear or nearest, but is '{}'", method);
  }
  return method == "nearest";
}

void expect_boxes(const Tensor& boxes, const Tensor& per_box, std::string_view what) {
  expect_rank(per_box, 1, what);
  if (boxes.shape() == Shape{per_box.size(), 4} || (boxes.size() == 0 && per_box.size() == 0))
    return;
  throw error("the boxes must have the shape [{}, 4], but are {}", per_box.size(), describe(boxes));
}

void expect_crops(const Tensor& boxes, const Tensor& sources, const Shape& images) {
  expect_boxes(boxes, sources, "box_ind");
  const auto edges = boxes.values<float>();
  if (!std::ranges::all_of(edges, [](float edge) { return std::isfinite(edge); })) {
    throw Error("the boxes must be finite");
  }
  for (std::int64_t box = 0; box < sources.size(); ++box) {
    const std::int32_t source = sources.values<std::int32_t>()[box];
    if (source >= 0 && source < images[0]) continue;
    throw error("box {} is on image {}, outside a batch of the shape {}", box, source, images);
  }
}

}  // namespace sluice

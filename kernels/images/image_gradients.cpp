/// The gradients of the ops that resample images. Each scatters the gradient of an output pixel to
/// the input pixels that it was interpolated from.

#include <functional>
#include <numeric>

#include "kernels/images/resampling.h"
#include "kernels/math/cast.h"
#include "kernels/support/arguments.h"
#include "kernels/support/copying.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

/// A pixel of a result: which image or box it belongs to, its row and column, and its gradient.
struct ResultPixel {
  std::int64_t item, row, column;
  const double* gradient;
};

/// Visits each pixel of the gradient in input 0, which was resampled from images of that shape.
void for_each_result_pixel(const KernelCall& call, std::int64_t item_count, const Shape& images,
                           const std::function<void(const ResultPixel&)>& visit) {
  const Shape& shape = call.input(0).shape();
  if (images.rank() != 4 || shape[0] != item_count || shape[3] != images[3]) {
    throw error("the gradient {} does not suit images of the shape {}", describe(call.input(0)),
                images);
  }
  if (call.input(0).size() == 0) return;
  if (images.element_count() == 0) throw error("images of the shape {} have no pixels", images);
  const Tensor gradient = cast_tensor(call, call.input(0), DType::float64);
  const double* next = gradient.values<double>().data();
  for (std::int64_t line = 0; line < shape[0] * shape[1]; ++line) {
    for (std::int64_t column = 0; column < shape[2]; ++column, next += shape[3]) {
      visit({line / shape[1], line % shape[1], column, next});
    }
  }
}

const Shape& result_shape(const KernelCall& call) {
  expect_rank(call.input(0), 4, "the gradient");
  return call.input(0).shape();
}

std::int64_t pixel_offset(const Shape& images, std::int64_t image, std::int64_t y, std::int64_t x) {
  return ((image * images[1] + y) * images[2] + x) * images[3];
}

/// Shares a pixel's gradient among the four around a position.
void scatter_gradient(const ResultPixel& pixel, std::int64_t image, const PixelSample& y,
                      const PixelSample& x, Tensor& sums) {
  const auto add = [&](std::int64_t row, std::int64_t column, double share) {
    if (share == 0) return;
    double* sum = &sums.mutable_values<double>()[pixel_offset(sums.shape(), image, row, column)];
    for (std::int64_t c = 0; c < sums.shape()[3]; ++c) sum[c] += share * pixel.gradient[c];
  };
  add(y.low, x.low, (1.0 - y.fraction) * (1.0 - x.fraction));
  add(y.low, x.high, (1.0 - y.fraction) * x.fraction);
  add(y.high, x.low, y.fraction * (1.0 - x.fraction));
  add(y.high, x.high, static_cast<double>(y.fraction) * x.fraction);
}

/// The shape of the images before resizing: input 1 is those images, or their height and width.
Shape original_shape(const KernelCall& call, bool is_nearest) {
  if (!is_nearest) {
    expect_rank(call.input(1), 4, "the original images");
    return call.input(1).shape();
  }
  const Shape size = read_sizes(call.input(1), "the size");
  if (size.rank() != 2) throw error("the size must be a height and a width, but is {}", size);
  return {result_shape(call)[0], size[0], size[1], result_shape(call)[3]};
}

template <bool is_nearest>
Kernel make_resize_gradient_kernel(const Node& node) {
  return [grid = ResizeGrid(node), dtype = node.output().dtype()](KernelCall& call) {
    const Shape& to = result_shape(call);
    const Shape from = original_shape(call, is_nearest);
    const auto sample = [&](std::int64_t index, int axis) {
      if (!is_nearest) return grid.sample(index, from[axis], to[axis]);
      return PixelSample(static_cast<float>(grid.nearest(index, from[axis], to[axis])), from[axis]);
    };
    Tensor sums = allocate_zeros(call, DType::float64, from);
    for_each_result_pixel(call, from[0], from, [&](const ResultPixel& pixel) {
      scatter_gradient(pixel, pixel.item, sample(pixel.row, 1), sample(pixel.column, 2), sums);
    });
    return cast_tensor(call, sums, dtype);
  };
}

/// Visits each pixel of the crops that lies inside its image, with that image and its position.
template <class F>
void for_each_cropped_pixel(const KernelCall& call, const Shape& from, const Tensor& boxes,
                            const Tensor& sources, bool is_nearest, F visit) {
  const Shape& to = result_shape(call);
  if (from.rank() != 4) throw error("the images must have rank 4, but have the shape {}", from);
  expect_crops(boxes, sources, from);
  for_each_result_pixel(call, sources.size(), from, [&](const ResultPixel& pixel) {
    const float* box = &boxes.values<float>()[4 * pixel.item];
    const auto y = crop_sample(box[0], box[2], pixel.row, to[1], from[1], is_nearest);
    const auto x = crop_sample(box[1], box[3], pixel.column, to[2], from[2], is_nearest);
    if (y && x) visit(pixel, sources.values<std::int32_t>()[pixel.item], *y, *x);
  });
}

Kernel make_crop_image_gradient_kernel(const Node& node) {
  return [is_nearest = crops_to_nearest(node), dtype = node.output().dtype()](KernelCall& call) {
    const Shape from = read_sizes(call.input(3), "image_size");
    Tensor sums = allocate_zeros(call, DType::float64, from);
    for_each_cropped_pixel(
        call, from, call.input(1), call.input(2), is_nearest,
        [&](const ResultPixel& pixel, std::int64_t image, const PixelSample& y,
            const PixelSample& x) { scatter_gradient(pixel, image, y, x, sums); });
    return cast_tensor(call, sums, dtype);
  };
}

/// Shares the gradient of sample `index` of `count` between the two edges of its box, at edges[0]
/// and edges[2], which are fractions of an axis of that size.
void add_edge_gradients(double* edges, double gradient, std::int64_t index, std::int64_t count,
                        std::int64_t size) {
  const double along =
      count > 1 ? static_cast<double>(index) / static_cast<double>(count - 1) : 0.5;
  edges[0] += gradient * static_cast<double>(size - 1) * (1 - along);
  edges[2] += gradient * static_cast<double>(size - 1) * along;
}

Tensor crop_boxes_gradient(KernelCall& call) {
  const Tensor images = cast_tensor(call, call.input(1), DType::float64);
  const Shape& from = images.shape();
  const Shape& to = result_shape(call);
  Tensor sums = allocate_zeros(call, DType::float64, {to[0], 4});
  const auto visit = [&](const ResultPixel& pixel, std::int64_t image, const PixelSample& y,
                         const PixelSample& x) {
    const auto weighted = [&](std::int64_t row, std::int64_t column) {
      const double* channels = &images.values<double>()[pixel_offset(from, image, row, column)];
      return std::inner_product(channels, channels + from[3], pixel.gradient, 0.0);
    };
    const double a = weighted(y.low, x.low);
    const double b = weighted(y.low, x.high);
    const double c = weighted(y.high, x.low);
    const double d = weighted(y.high, x.high);
    double* box = &sums.mutable_values<double>()[4 * pixel.item];
    add_edge_gradients(box, (c - a) * (1 - x.fraction) + (d - b) * x.fraction, pixel.row, to[1],
                       from[1]);
    add_edge_gradients(box + 1, (b - a) * (1 - y.fraction) + (d - c) * y.fraction, pixel.column,
                       to[2], from[2]);
  };
  for_each_cropped_pixel(call, from, call.input(2), call.input(3), false, visit);
  return cast_tensor(call, sums, DType::float32);
}

}  // namespace

void add_image_gradient_ops(OpRegistry& ops) {
  const Attrs grid = {{"align_corners", false}, {"half_pixel_centers", false}};
  ops.add({.name = "ResizeBilinearGrad",
           .inputs = {"grads: float32", "original_image: T"},
           .outputs = {"output: T"},
           .defaults = grid,
           .shape = same_shape_as<1>,
           .kernel = make_resize_gradient_kernel<false>});
  ops.add({.name = "ResizeNearestNeighborGrad",
           .inputs = {"grads: T", "size: int32"},
           .outputs = {"output: T"},
           .defaults = grid,
           .shape = resize_shape,
           .kernel = make_resize_gradient_kernel<true>});
  ops.add({.name = "CropAndResizeGradImage",
           .inputs = {"grads: float32", "boxes: float32", "box_ind: int32", "image_size: int32"},
           .outputs = {"output: T"},
           .defaults = {{"method", "bilinear"}},
           .shape = shape_given_by<3>,
           .kernel = make_crop_image_gradient_kernel});
  ops.add({.name = "CropAndResizeGradBoxes",
           .inputs = {"grads: float32", "image: T", "boxes: float32", "box_ind: int32"},
           .outputs = {"output: float32"},
           .defaults = {{"method", "bilinear"}},
           .shape =
               [](const Node& node) {
                 return PartialShape{node.input(0).shape()[0], 4};
               },
           .kernel = crop_boxes_gradient});
}

}  // namespace sluice

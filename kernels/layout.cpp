#include "kernels/layout.h"

#include <algorithm>
#include <string>

#include "kernels/support.h"

namespace sluice {
namespace {

/// Takes each item of a batch for a matrix with that many rows, and transposes it.
Tensor transpose_items(const KernelCall& call, const Tensor& batch, std::int64_t rows,
                       Shape shape) {
  Tensor result = call.allocate(batch.dtype(), std::move(shape));
  if (result.size() == 0) return result;
  const std::int64_t columns = batch.size() / batch.shape()[0] / rows;
  dispatch<Numbers>(batch.dtype(), [&]<class T>() {
    const T* from = batch.values<T>().data();
    T* to = result.mutable_values<T>().data();
    for (std::int64_t item = 0; item < batch.shape()[0]; ++item, from += rows * columns) {
      for (std::int64_t column = 0; column < columns; ++column) {
        for (std::int64_t row = 0; row < rows; ++row) *to++ = from[row * columns + column];
      }
    }
  });
  return result;
}

}  // namespace

Layout layout_of(const Node& node) {
  if (node.attrs().find("data_format") == nullptr) return Layout::channels_last;
  const auto& format = node.attr<std::string>("data_format");
  if (format == "NHWC" || format == "NDHWC") return Layout::channels_last;
  if (format == "NCHW" || format == "NCDHW") return Layout::channels_first;
  throw error("the data_format '{}' is not supported", format).with_fix("use NHWC or NCHW");
}

Shape to_channels_last(Layout layout, const Shape& shape) {
  Shape result = shape;
  if (layout == Layout::channels_first) {
    std::rotate(&result[1], &result[1] + 1, &result[0] + result.rank());
  }
  return result;
}

Shape from_channels_last(Layout layout, const Shape& shape) {
  Shape result = shape;
  if (layout == Layout::channels_first) {
    std::rotate(&result[1], &result[result.rank() - 1], &result[0] + result.rank());
  }
  return result;
}

Tensor to_channels_last(const KernelCall& call, Layout layout, Tensor tensor) {
  if (layout == Layout::channels_last) return tensor;
  return transpose_items(call, tensor, tensor.shape()[1], to_channels_last(layout, tensor.shape()));
}

Tensor from_channels_last(const KernelCall& call, Layout layout, Tensor tensor) {
  if (layout == Layout::channels_last) return tensor;
  std::int64_t pixels = 1;
  for (int axis = 1; axis < tensor.rank() - 1; ++axis) pixels *= tensor.shape()[axis];
  return transpose_items(call, tensor, pixels, from_channels_last(layout, tensor.shape()));
}

}  // namespace sluice

#include "kernels/nn/channel_layout.h"

#include <algorithm>
#include <string>

#include "kernels/support/arguments.h"
#include "kernels/support/copying.h"

namespace sluice {
namespace {

Tensor reorder_axes(const KernelCall& call, Layout layout, Tensor tensor,
                    Shape (*reorder)(Layout, const Shape&)) {
  if (layout == Layout::channels_last) return tensor;
  const StridedRegion whole = StridedRegion::whole(tensor.shape());
  const StridedRegion region = {reorder(layout, whole.sizes), reorder(layout, whole.strides)};
  return read_region(call, tensor, region, region.sizes);
}

}  // namespace

Layout layout_of(const Attrs& attrs) {
  if (attrs.find("data_format") == nullptr) return Layout::channels_last;
  const auto& format = attrs.get<std::string>("data_format");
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
  return reorder_axes(call, layout, std::move(tensor), to_channels_last);
}

Tensor from_channels_last(const KernelCall& call, Layout layout, Tensor tensor) {
  return reorder_axes(call, layout, std::move(tensor), from_channels_last);
}

}  // namespace sluice

#pragma once

/// Where the channels of a batch of images lie. Kernels compute with the channels last, and convert
/// from and to the other layout.

#include <cstdint>

#include <sluice/registry.h>

namespace sluice {

enum class Layout : std::uint8_t { channels_last, channels_first };

/// Reads the attr data_format, if there is one. Throws Error for a format that is not supported.
Layout layout_of(const Attrs& attrs);
inline Layout layout_of(const Node& node) { return layout_of(node.attrs()); }

inline int channel_axis(Layout layout, int rank) {
  return layout == Layout::channels_last ? rank - 1 : 1;
}

/// Converts a shape or a plain tensor, of at least two axes, from a layout to channels last.
Shape to_channels_last(Layout layout, const Shape& shape);
Tensor to_channels_last(const KernelCall& call, Layout layout, Tensor tensor);
/// Converts it back.
Shape from_channels_last(Layout layout, const Shape& shape);
Tensor from_channels_last(const KernelCall& call, Layout layout, Tensor tensor);

}  // namespace sluice

/// Other ops on the neighbours of each element: patches of pixels, and grey-scale dilation.

#include <array>
#include <limits>

#include "kernels/nn/window.h"
#include "kernels/support/arguments.h"
#include "kernels/support/copying.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

/// These ops call their dilations rates.
struct RatedWindowAttrs : WindowAttrs {
  explicit RatedWindowAttrs(const Node& node) : WindowAttrs(with_dilations(node.attrs())) {}

  static Attrs with_dilations(Attrs attrs) {
    attrs.set("dilations", attrs.get<std::vector<std::int64_t>>("rates"));
    return attrs;
  }
};

struct PatchAttrs : RatedWindowAttrs {
  explicit PatchAttrs(const Node& node)
      : RatedWindowAttrs(node), taps(spatial_sizes(node.attrs(), "ksizes")) {}

  Shape patches_shape(const Shape& images) const {
    return place(images, taps[0], taps[1])
        .output_shape(multiply_sizes(taps[0] * taps[1], images[3]));
  }

  std::array<std::int64_t, 2> taps;
};

PartialShape image_patches_shape(const Node& node) {
  const PatchAttrs attrs(node);
  return attrs.patches_shape(attrs.image_sizes(node.input(0).shape()));
}

Tensor extract_image_patches(KernelCall& call, const PatchAttrs& attrs) {
  const Shape images = attrs.image_sizes(call.input(0).shape());
  const Window window = attrs.place(images, attrs.taps[0], attrs.taps[1]);
  Tensor patches = allocate_zeros(call, call.input(0).dtype(), attrs.patches_shape(images));
  const RunCopier copy(call.input(0), patches);
  for (std::int64_t output = 0; patches.size() > 0 && output < window.outputs(); ++output) {
    window.for_each_tap(output, [&](std::int64_t tap, std::int64_t pixel) {
      copy(pixel * images[3], (output * window.taps() + tap) * images[3], images[3]);
    });
  }
  return patches;
}

/// The greatest sum of a pixel and the filter's element over it, for each channel.
template <class T>
class Dilation {
 public:
  Dilation(const KernelCall& call, const RatedWindowAttrs& attrs) : call_(call) {
    const Shape images = attrs.image_sizes(call.input(0).shape());
    expect_shape(call.input(1), {unknown_size, unknown_size, images[3]}, "the filter");
    window_ = attrs.place(images, call.input(1).shape()[0], call.input(1).shape()[1]);
    channels_ = images[3];
  }

  Tensor output() const {
    Tensor result = call_.allocate(dtype_of<T>, window_.output_shape(channels_));
    for (std::int64_t i = 0; T & y : result.mutable_values<T>()) y = winner_at(i++).sum;
    return result;
  }

  /// Of input 0 or 1.
  Tensor gradient(int input) const {
    expect_gradient_shape(call_.input(2), window_.output_shape(channels_));
    Tensor result = allocate_zeros(call_, dtype_of<T>, call_.input(input).shape());
    for (std::int64_t i = 0; const T dy : call_.input(2).values<T>()) {
      const std::int64_t position = winner_at(i++).positions[input];
      if (position >= 0) result.mutable_values<T>()[position] += dy;
    }
    return result;
  }

 private:
  struct Winner {
    T sum = std::numeric_limits<T>::lowest();
    /// In the images and in the filter.
    std::array<std::int64_t, 2> positions = {-1, -1};
  };

  Winner winner_at(std::int64_t element) const {
    const auto* images = static_cast<const T*>(call_.input(0).data());
    const auto* filter = static_cast<const T*>(call_.input(1).data());
    const std::int64_t channel = element % channels_;
    Winner best;
    window_.for_each_tap(element / channels_, [&](std::int64_t tap, std::int64_t pixel) {
      const std::array at = {pixel * channels_ + channel, tap * channels_ + channel};
      if (const T sum = images[at[0]] + filter[at[1]]; sum > best.sum) best = {sum, at};
    });
    return best;
  }

  const KernelCall& call_;
  Window window_;
  std::int64_t channels_;
};

template <class T, int gradient_of>
Tensor dilate(const KernelCall& call, const RatedWindowAttrs& attrs) {
  const Dilation<T> dilation(call, attrs);
  return gradient_of < 0 ? dilation.output() : dilation.gradient(gradient_of);
}

PartialShape dilation_shape(const Node& node) {
  const RatedWindowAttrs attrs(node);
  const Shape images = attrs.image_sizes(node.input(0).shape());
  return attrs.place(images, node.input(1).shape()[0], node.input(1).shape()[1])
      .output_shape(images[3]);
}

void add_dilation_ops(OpRegistry& ops) {
  ops.add({.name = "Dilation2D",
           .inputs = {"input: T", "filter: T"},
           .outputs = {"output: T"},
           .shape = dilation_shape,
           .kernel = for_floats_with<RatedWindowAttrs>([]<class T>() { return &dilate<T, -1>; })});
  ops.add({.name = "Dilation2DBackpropInput",
           .inputs = {"input: T", "filter: T", "out_backprop: T"},
           .outputs = {"in_backprop: T"},
           .shape = same_shape_as<0>,
           .kernel = for_floats_with<RatedWindowAttrs>([]<class T>() { return &dilate<T, 0>; })});
  ops.add({.name = "Dilation2DBackpropFilter",
           .inputs = {"input: T", "filter: T", "out_backprop: T"},
           .outputs = {"filter_backprop: T"},
           .shape = same_shape_as<1>,
           .kernel = for_floats_with<RatedWindowAttrs>([]<class T>() { return &dilate<T, 1>; })});
}

}  // namespace

void add_neighbourhood_ops(OpRegistry& ops) {
  add_dilation_ops(ops);
  ops.add({.name = "ExtractImagePatches",
           .inputs = {"images: T"},
           .outputs = {"patches: T"},
           .shape = image_patches_shape,
           .kernel = with_settings<PatchAttrs, extract_image_patches>()});
}

}  // namespace sluice

/// Hue, saturation and contrast. Hue is a fraction of a turn, from red through green and blue.

#include <algorithm>
#include <array>
#include <cmath>

#include <sluice/ops.h>

#include "kernels/support/arguments.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"
#include "kernels/support/subgraph.h"

namespace sluice {
namespace {

using Colour = std::array<double, 3>;

double fraction_of(double x) { return x - std::floor(x); }

Colour hsv_of(Colour rgb) {
  const auto [r, g, b] = rgb;
  const double value = std::ranges::max(rgb);
  const double range = value - std::ranges::min(rgb);
  if (range <= 0) return {0, 0, value};
  const double sixths = r == value   ? (g - b) / range
                        : g == value ? (b - r) / range + 2
                                     : (r - g) / range + 4;
  return {fraction_of(sixths / 6), value > 0 ? range / value : 0, value};
}

/// The colour of a hue whose channels span [value - range, value].
Colour rgb_of(double hue, double range, double value) {
  const auto channel = [&](double share) {
    return value - range * (1 - std::clamp(share, 0.0, 1.0));
  };
  return {channel(std::abs(6 * hue - 3) - 1), channel(2 - std::abs(6 * hue - 2)),
          channel(2 - std::abs(6 * hue - 4))};
}

Colour from_hsv(Colour hsv, double /*amount*/) { return rgb_of(hsv[0], hsv[1] * hsv[2], hsv[2]); }
Colour to_hsv(Colour rgb, double /*amount*/) { return hsv_of(rgb); }

Colour with_hue_turned(Colour rgb, double turn) {
  const auto [least, most] = std::ranges::minmax(rgb);
  return rgb_of(fraction_of(hsv_of(rgb)[0] + turn), most - least, most);
}

Colour with_saturation_scaled(Colour rgb, double scale) {
  const auto [hue, saturation, value] = hsv_of(rgb);
  return rgb_of(hue, std::clamp(saturation * scale, 0.0, 1.0) * value, value);
}

/// Changes each pixel by the amount in input 1, if there is one.
template <Colour (*change)(Colour, double)>
Tensor recoloured(KernelCall& call) {
  const Tensor& images = call.input(0);
  if (images.rank() == 0 || images.shape()[images.rank() - 1] != 3)
    throw error("the pixels must have 3 channels, but are {}", describe(images));
  const double amount = call.input_count() > 1 ? read_real(call.input(1), "the adjustment") : 0;
  Tensor result = call.allocate(images.dtype(), images.shape());
  dispatch<Floats>(images.dtype(), [&]<class T>() {
    const auto from = images.values<T>();
    const auto to = result.mutable_values<T>();
    for (std::size_t i = 0; i < from.size(); i += 3)
      std::ranges::copy(change({from[i], from[i + 1], from[i + 2]}, amount), &to[i]);
  });
  return result;
}

Values with_contrast_scaled(const Node& /*node*/, const Values& in) {
  const Value centre = mean(in[0], {-3, -2}, /*keep_dims=*/true);
  return {(in[0] - centre) * cast(reshape(in[1], std::vector<int>()), in[0].dtype()) + centre};
}

}  // namespace

void add_colour_ops(OpRegistry& ops) {
  const auto add = [&](OpDef op, KernelMaker kernel) {
    op.outputs = {"output: T"};
    op.defaults = {{"T", DType::float32}};
    op.shape = same_shape_as<0>;
    op.kernel = std::move(kernel);
    ops.add(std::move(op));
  };
  add({"RGBToHSV", {"images: T"}}, with_attrs<recoloured<to_hsv>>());
  add({"HSVToRGB", {"images: T"}}, with_attrs<recoloured<from_hsv>>());
  add({"AdjustHue", {"images: T", "delta: float32"}}, with_attrs<recoloured<with_hue_turned>>());
  add({"AdjustSaturation", {"images: T", "scale: float32"}},
      with_attrs<recoloured<with_saturation_scaled>>());
  add({"AdjustContrastv2", {"images: T", "contrast_factor: float32"}},
      composite(with_contrast_scaled));
}

}  // namespace sluice

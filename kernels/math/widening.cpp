#include "kernels/math/widening.h"

#include <algorithm>
#include <limits>

#include <sluice/ops.h>

#include "core/support/containers.h"
#include "core/values/dispatch.h"
#include "kernels/support/subgraph.h"

namespace sluice {
namespace {

bool is_half_attr(const Attrs::Entry& attr) {
  const auto* dtype = attr.value.get_if<DType>();
  return dtype != nullptr && Halves::contains(*dtype);
}

/// An empty segment has the farthest finite number, which must not round to infinity.
Value kept_finite(Value y, DType half) {
  constexpr float farthest = std::numeric_limits<float>::max();
  const float farthest_half = half == DType::float16 ? 0x1.ffcp15F : 0x1.fep127F;
  return where(equal(abs(y), farthest), y / farthest * farthest_half, y);
}

/// The same op between casts, with float32 wherever the node has a half.
Values between_casts(const Node& node, const Values& inputs) {
  NodeSpec wide = {.op = node.op(), .attrs = node.attrs()};
  for (const Attrs::Entry& attr : node.attrs()) {
    if (is_half_attr(attr)) wide.attrs.set(attr.name, DType::float32);
  }
  wide.inputs = map_to_vector(
      inputs, [](Value x) { return Halves::contains(x.dtype()) ? cast(x, DType::float32) : x; });
  Values outputs = inputs.at(0).graph().add(std::move(wide)).outputs();
  if (node.op().find("SegmentM") != std::string::npos)
    outputs[0] = kept_finite(outputs[0], node.output().dtype());
  return map_to_vector(outputs, [&](Value y) { return cast(y, node.output(y.port()).dtype()); });
}

}  // namespace

KernelMaker with_halves_widened(KernelMaker make) {
  return [make = std::move(make)](const Node& node) {
    const bool has_halves =
        !node.inputs().empty() && std::ranges::any_of(node.attrs(), is_half_attr);
    // The next float32 would round back to where it started.
    return has_halves && node.op() != "NextAfter" ? composite(between_casts)(node) : make(node);
  };
}

}  // namespace sluice

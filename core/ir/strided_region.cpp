#include "core/ir/strided_region.h"

#include <algorithm>
#include <utility>

namespace sluice {
namespace {

/// The same elements in as few axes as possible.
StridedRegion coalesced(const StridedRegion& region) {
  StridedRegion result{.start = region.start};
  for (int axis = 0; axis < region.sizes.rank(); ++axis) {
    const std::int64_t size = region.sizes[axis];
    const int last = result.sizes.rank() - 1;
    if (size == 1) continue;
    if (last < 0 || result.strides[last] != size * region.strides[axis]) {
      result.add_axis(size, region.strides[axis]);
    } else {
      result.sizes[last] *= size;
      result.strides[last] = region.strides[axis];
    }
  }
  return result;
}

}  // namespace

StridedRegion StridedRegion::whole(const Shape& shape) {
  StridedRegion region{shape, shape};
  std::int64_t stride = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    region.strides[axis] = std::exchange(stride, stride * shape[axis]);
  }
  return region;
}

StridedRegion StridedRegion::broadcast(const Shape& from, const Shape& to) {
  const StridedRegion all = whole(from);
  StridedRegion region;
  for (int axis = 0; axis < to.rank(); ++axis) {
    const int own = axis - (to.rank() - from.rank());
    region.add_axis(to[axis], own < 0 || from[own] == 1 ? 0 : all.strides[own]);
  }
  return region;
}

void StridedRegion::narrow(int axis, std::int64_t first, std::int64_t count, std::int64_t step) {
  sizes[axis] = count;
  if (count > 0) start += first * strides[axis];
  if (count > 1) strides[axis] *= step;
}

void StridedRegion::add_axis(std::int64_t size, std::int64_t stride) {
  sizes.push_back(size);
  strides.push_back(stride);
}

StridedRegion StridedRegion::with_sizes(const Shape& shape) const {
  StridedRegion result{.start = start};
  int axis = 0;
  for (const std::int64_t size : shape) {
    while (size != 1 && sizes[axis] == 1) ++axis;
    result.add_axis(size, size == 1 ? 0 : strides[axis++]);
  }
  return result;
}

std::int64_t StridedRegion::position_of(std::int64_t index) const {
  std::int64_t position = start;
  for (int axis = sizes.rank() - 1; axis >= 0; --axis) {
    position += index % sizes[axis] * strides[axis];
    index /= sizes[axis];
  }
  return position;
}

std::optional<std::int64_t> StridedRegion::step() const {
  const StridedRegion line = coalesced(*this);
  if (line.sizes.rank() > 1) return std::nullopt;
  return line.sizes.rank() == 0 ? 0 : line.strides[0];
}

bool StridedRegion::repeats_elements() const {
  const StridedRegion merged = coalesced(*this);
  return std::ranges::count(merged.strides, 0) > 0;
}

bool StridedRegion::lies_within(std::int64_t count) const {
  std::int64_t lowest = start;
  std::int64_t highest = start;
  for (int axis = 0; axis < sizes.rank(); ++axis) {
    (strides[axis] < 0 ? lowest : highest) += strides[axis] * (sizes[axis] - 1);
  }
  return lowest >= 0 && highest < count;
}

bool operator==(const StridedRegion& a, const StridedRegion& b) {
  if (a.start != b.start || a.sizes != b.sizes) return false;
  for (int axis = 0; axis < a.sizes.rank(); ++axis) {
    if (a.sizes[axis] != 1 && a.strides[axis] != b.strides[axis]) return false;
  }
  return true;
}

/// Each step of `outer` is written as a move along each axis of `inner`. The result is a region if
/// no series of such moves runs off the end of an axis, and so carries into the next.
std::optional<StridedRegion> compose(const StridedRegion& outer, const StridedRegion& inner) {
  const StridedRegion base = coalesced(inner);
  const Shape weights = StridedRegion::whole(base.sizes).strides;
  StridedRegion result{.start = base.position_of(outer.start)};
  for (const std::int64_t size : outer.sizes) result.add_axis(size, 0);
  for (int along = 0; along < base.sizes.rank(); ++along) {
    std::int64_t lowest = outer.start / weights[along] % base.sizes[along];
    std::int64_t highest = lowest;
    for (int axis = 0; axis < outer.sizes.rank(); ++axis) {
      if (outer.sizes[axis] == 1) continue;
      const std::int64_t move = outer.strides[axis] / weights[along] % base.sizes[along];
      (move < 0 ? lowest : highest) += move * (outer.sizes[axis] - 1);
      result.strides[axis] += move * base.strides[along];
    }
    if (lowest < 0 || highest >= base.sizes[along]) return std::nullopt;
  }
  return result;
}

}  // namespace sluice

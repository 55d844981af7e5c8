#pragma once

#include <cstdint>
#include <optional>

#include <sluice/shape.h>

namespace sluice {

/// Some of a tensor's elements, seen as an array: the one at index (i, j, ...) is element
/// `start + i * strides[0] + j * strides[1] + ...`. A stride may be zero or negative.
struct StridedRegion {
  Shape sizes = {};
  Shape strides = {};
  std::int64_t start = 0;

  /// All the elements of a tensor of that shape.
  static StridedRegion whole(const Shape& shape);
  /// The elements of a tensor of one shape, repeated to another to which it broadcasts.
  static StridedRegion broadcast(const Shape& from, const Shape& to);

  /// Keeps `count` positions along an axis, `step` apart, all of which must be in range.
  void narrow(int axis, std::int64_t first, std::int64_t count, std::int64_t step = 1);
  void add_axis(std::int64_t size, std::int64_t stride);
  /// The same elements in a shape that differs only in axes of size 1.
  StridedRegion with_sizes(const Shape& shape) const;

  /// Where its element `index`, in row-major order, is.
  std::int64_t position_of(std::int64_t index) const;
  /// The distance from each element to the next in row-major order, if that is always the same.
  std::optional<std::int64_t> step() const;
  bool is_contiguous() const { return sizes.element_count() <= 1 || step() == 1; }
  bool repeats_elements() const;
  /// Tells whether it reads nothing outside a tensor of that many elements.
  bool lies_within(std::int64_t count) const;

  /// Tells whether both have the same elements at the same indices.
  friend bool operator==(const StridedRegion& a, const StridedRegion& b);
};

/// `outer` is a region of the array that `inner` is. This gives the same elements as a region of
/// what `inner` is a region of, if they are one.
std::optional<StridedRegion> compose(const StridedRegion& outer, const StridedRegion& inner);

}  // namespace sluice

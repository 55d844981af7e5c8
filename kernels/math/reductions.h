#pragma once

#include <bitset>
#include <cstdint>

#include "kernels/support/elementwise.h"

namespace sluice {

using AxisSet = std::bitset<Shape::max_rank>;

/// A tensor reshaped to [outer, length, inner], for an op that works along the middle axis.
struct AxisView {
  std::int64_t outer = 1;
  std::int64_t length = 1;
  std::int64_t inner = 1;

  /// Merges the axes before `first`, those in [first, last), and the rest.
  static AxisView of(const Shape& shape, int first, int last);

  /// Tells whether it is many rows, each too short to fill a vector.
  bool has_short_rows() const {
    return inner == 1 && length < ir::most_ways && outer >= 4 * std::int64_t{ir::most_ways};
  }
};

/// Combines along one axis, which the result lacks, in the order of ir::ways_for().
Term reduce_axis(Term array, int axis, ir::Primitive primitive);

/// A reduction, such as the sum, for one type of element. The order depends on the shape alone, and
/// long sums are made of shorter ones, which keeps their rounding error small.
struct Reduction {
  Elementwise combine;
  /// Writes the identity, which is the result for no elements, `count` times.
  void (*reset)(void* out, std::int64_t count) = nullptr;
  ir::Primitive primitive = ir::Primitive::add;
  /// Combines the rows of a [length, inner] matrix into one at `out`, in the order of
  /// ir::ways_for(). `inner` must be less than ir::most_ways.
  void (*fold_rows)(const void* elements, std::int64_t length, int inner, void* out) = nullptr;

  void fold(const void* elements, std::int64_t count, void* out) const {
    count == 0 ? reset(out, 1) : fold_rows(elements, count, 1, out);
  }

  /// Combines along some axes, which the result lacks.
  Tensor over(const KernelCall& call, Tensor tensor, const AxisSet& axes) const;
  Term over(Term array, const AxisSet& axes) const;
};

/// The reductions of Sum, Prod, Max and Min.
Reduction summation(DType dtype);
Reduction product_reduction(DType dtype);
Reduction maximum_reduction(DType dtype);
Reduction minimum_reduction(DType dtype);

using ReductionFamily = Reduction (*)(DType);

}  // namespace sluice

/// Cumulative sums and products along an axis.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstring>

#include "kernels/math/reductions.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

struct Cumulative {
  Reduction reduction;
  bool exclusive;
  bool reverse;

  /// Accumulates the rows of one [length, inner] matrix.
  void scan(const std::byte* from, std::byte* to, const AxisView& view,
            std::ptrdiff_t row_bytes) const {
    const std::ptrdiff_t step = reverse ? -row_bytes : row_bytes;
    const std::ptrdiff_t start = reverse ? (view.length - 1) * row_bytes : 0;
    if (exclusive) {
      reduction.reset(to + start, view.inner);
    } else {
      std::memcpy(to + start, from + start, row_bytes);
    }
    for (std::int64_t row = 1; row < view.length; ++row) {
      const std::ptrdiff_t at = start + row * step;
      const std::byte* added = from + (exclusive ? at - step : at);
      reduction.combine.run(to + (at - step), added, to + at, view.inner);
    }
  }

  Tensor operator()(KernelCall& call) const {
    const Tensor& input = call.input(0);
    const int axis = checked_axis(read_integer(call.input(1), "the axis"), input.rank());
    Tensor result = call.allocate(input.dtype(), input.shape());
    if (result.size() == 0) return result;
    const AxisView view = AxisView::of(input.shape(), axis, axis + 1);
    const auto row_bytes = static_cast<std::ptrdiff_t>(view.inner * size_of(input.dtype()));
    for (std::int64_t matrix = 0; matrix < view.outer; ++matrix) {
      const std::ptrdiff_t offset = matrix * view.length * row_bytes;
      scan(static_cast<const std::byte*>(input.data()) + offset,
           static_cast<std::byte*>(result.mutable_data()) + offset, view, row_bytes);
    }
    return result;
  }
};

OpDef cumulative_op(const char* name, ReductionFamily family) {
  return {.name = name,
          .inputs = {"x: T", "axis: Tidx"},
          .outputs = {"out: T"},
          .defaults = {{"exclusive", false}, {"reverse", false}, {"Tidx", DType::int32}},
          .shape = same_shape_as<0>,
          .kernel = [family](const Node& node) {
            return Cumulative{family(node.attr<DType>("T")), node.attr<bool>("exclusive"),
                              node.attr<bool>("reverse")};
          }};
}

/// log(e^x + e^y), without overflow.
Reduction log_summation(DType dtype) {
  constexpr auto combine = []<class T>(T x, T y) {
    const auto [low, high] = std::minmax(x, y);
    return std::isinf(high) ? high : high + std::log1p(std::exp(low - high));
  };
  Reduction reduction = maximum_reduction(dtype);
  reduction.combine = elementwise<Floats, NoTypes>(combine)(dtype);
  return reduction;
}

}  // namespace

void add_accumulation_ops(OpRegistry& ops) {
  ops.add(cumulative_op("Cumsum", summation));
  ops.add(cumulative_op("Cumprod", product_reduction));
  ops.add(cumulative_op("CumulativeLogsumexp", log_summation));
}

}  // namespace sluice

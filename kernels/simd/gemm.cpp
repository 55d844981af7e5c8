#include "kernels/simd/gemm.h"

#include <algorithm>
#include <type_traits>

#include <Eigen/Core>

#include "core/ops/ranges.h"
#include "kernels/simd/gemm_tiles.h"

namespace sluice {
namespace {

/// The order of a sum of integers does not matter. They are taken as unsigned, so that they wrap.
template <class T>
void multiply_integers(const Gemm<T>& product) {
  using Unsigned = std::make_unsigned_t<T>;
  using Matrix = Eigen::Matrix<Unsigned, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  using Strides = Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>;
  const auto operand = [](const MatrixView<T>& view, std::int64_t rows, std::int64_t columns) {
    return Eigen::Map<const Matrix, 0, Strides>(reinterpret_cast<const Unsigned*>(view.data), rows,
                                                columns, {view.row_stride, view.column_stride});
  };
  Eigen::Map<Matrix, 0, Strides> out(reinterpret_cast<Unsigned*>(product.out), product.rows,
                                     product.columns, {product.out_stride, 1});
  if (product.mode == GemmMode::overwrite) out.setZero();
  out += operand(product.a, product.rows, product.depth)
             .lazyProduct(operand(product.b, product.depth, product.columns));
}

}  // namespace

template <class T, template <class> class Left>
std::int64_t Gemm<T, Left>::cost() const {
  // With few rows, the time goes in reading `b`, and more so if that fills a cache.
  const std::int64_t least_rows = depth * columns >= cache_elements ? 48 : 4;
  const double steps = static_cast<double>(std::max(rows, least_rows)) *
                       static_cast<double>(depth) * static_cast<double>(columns);
  return static_cast<std::int64_t>(std::min(steps / 16, 1e18)) + 1;
}

template <class T, template <class> class Left>
void Gemm<T, Left>::compute() const {
  if constexpr (std::integral<T>) {
    multiply_integers(*this);
  } else {
    multiply_in_tiles(*this);
  }
}

template <class T, template <class> class Left>
void Gemm<T, Left>::compute(const KernelCall& call) const {
  // A product moves few bytes between cores for its work, so pieces of half the usual length pay.
  const std::int64_t work = 2 * cost();
  if (work <= piece_cost) return compute();
  // Pieces of columns are whole vectors on every machine, and keep off each other's cache lines.
  constexpr Grain of_columns{.least = 48, .step = 16};
  const Grain of_rows = row_grain(depth * columns, packed_b != nullptr);
  if (columns < 2 * of_columns.least || rows > (packed_b != nullptr ? 1 : 4) * columns) {
    return for_each_range(call, rows, work / rows, of_rows,
                          [&](auto first, auto last) { rows_between(first, last).compute(); });
  }
  for_each_range(call, columns, work / columns, of_columns,
                 [&](auto first, auto last) { columns_between(first, last).compute(); });
}

template <class T>
Shape packed_shape(std::int64_t depth, std::int64_t columns) {
  return {divide_up(columns, vector_lanes<T>()), depth, vector_lanes<T>()};
}

template struct Gemm<float>;
template struct Gemm<double>;
template struct Gemm<std::int32_t>;
template struct Gemm<std::int64_t>;
template struct Gemm<float, GatheredView>;
template struct Gemm<double, GatheredView>;
template Shape packed_shape<float>(std::int64_t, std::int64_t);
template Shape packed_shape<double>(std::int64_t, std::int64_t);

}  // namespace sluice

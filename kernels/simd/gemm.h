#pragma once

/// General matrix multiplication (GEMM), on which MatMul and the convolutions are built.

#include <cstdint>

#include <sluice/registry.h>

namespace sluice {

/// A strided, read-only view of a matrix.
template <class T>
struct MatrixView {
  const T* data;
  std::int64_t row_stride;
  std::int64_t column_stride = 1;

  const T& at(std::int64_t row, std::int64_t column) const {
    return data[row * row_stride + column * column_stride];
  }
  /// The submatrix whose top left corner is that element.
  MatrixView from(std::int64_t row, std::int64_t column) const {
    return {&at(row, column), row_stride, column_stride};
  }
  MatrixView transposed() const { return {data, column_stride, row_stride}; }
};

/// What a Gemm does with the elements already in its output. The last two round differently.
enum class GemmMode : std::uint8_t {
  overwrite,
  accumulate,  ///< Each is the first term of its sum.
  add_at_end,  ///< Each is added to its finished sum, as by Add. The depth must be <= panel_depth.
};

/// The rows of the second matrix that are taken at a time.
inline constexpr std::int64_t panel_depth = 256;

/// A copy of b[depth, columns], of float or double, in the order in which a product reads it.
template <class T>
Tensor packed_matrix(const KernelCall& call, const MatrixView<T>& b, std::int64_t depth,
                     std::int64_t columns);

/// The product of a[rows, depth] and b[depth, columns], for float, double, int32 or int64. No size
/// may be 0. The bits of the result depend on the sizes and strides, but not on addresses, caches
/// or threads.
template <class T>
struct Gemm {
  std::int64_t rows;
  std::int64_t depth;
  std::int64_t columns;
  MatrixView<T> a;
  MatrixView<T> b;
  T* out;
  std::int64_t out_stride;
  GemmMode mode = GemmMode::overwrite;
  /// The elements of packed_matrix() of `b`, if there is one. It changes only the speed.
  const T* packed_b = nullptr;

  /// The work, in the units of piece_cost.
  std::int64_t cost() const;
  /// Computes it on this thread.
  void compute() const;
  /// Computes it on several threads, if that pays.
  void compute(const KernelCall& call) const;
};

}  // namespace sluice

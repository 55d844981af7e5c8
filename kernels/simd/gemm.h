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

/// Copies b[depth, columns], of float or double, into the order in which a product reads it.
template <class T>
void pack_matrix(const MatrixView<T>& b, std::int64_t depth, std::int64_t columns, T* packed);
template <class T>
Shape packed_shape(std::int64_t depth, std::int64_t columns);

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
  /// What pack_matrix() made of `b`, if anything. It changes only the speed.
  const T* packed_b = nullptr;

  /// If so, each sum is in the order of ir::ways_for(depth, 1). If not, it has one way.
  bool takes_dot_products() const {
    return (rows == 1 || columns == 1) && a.column_stride == 1 && b.row_stride == 1;
  }
  /// The work, in the units of piece_cost.
  std::int64_t cost() const;
  /// Computes it on this thread.
  void compute() const;
  /// Computes it on several threads, if that pays.
  void compute(const KernelCall& call) const;
};

}  // namespace sluice

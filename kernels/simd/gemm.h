#pragma once

/// General matrix multiplication (GEMM), on which MatMul and the convolutions are built.

#include <concepts>
#include <cstdint>

#include <sluice/registry.h>

#include "core/ops/ranges.h"
#include "kernels/simd/matrix_views.h"

namespace sluice {

/// What a Gemm does with the elements already in its output. The last two round differently.
enum class GemmMode : std::uint8_t {
  overwrite,
  accumulate,  ///< Each is the first term of its sum.
  add_at_end,  ///< Each is added to its finished sum, as by Add. The depth must be <= panel_depth.
};

/// The rows of the second matrix that are taken at a time.
inline constexpr std::int64_t panel_depth = 256;
/// A second matrix of more elements than this does not stay in a core's own cache.
inline constexpr std::int64_t cache_elements = 1 << 17;

/// The product of a[rows, depth] and b[depth, columns], for float, double, int32 or int64. No size
/// may be 0. The bits of the result depend on the sizes and strides, but not on addresses, caches
/// or threads.
template <class T, template <class> class Left = MatrixView>
struct Gemm {
  std::int64_t rows;
  std::int64_t depth;
  std::int64_t columns;
  Left<T> a;
  MatrixView<T> b;
  T* out;
  std::int64_t out_stride;
  GemmMode mode = GemmMode::overwrite;
  /// What pack_matrix() made of `b`, if anything, to be read in its place. It changes only the
  /// speed, but must not be given to a product that takes_dot_products().
  const T* packed_b = nullptr;

  /// If so, each sum is in the order of ir::ways_for(depth, 1). If not, it has one way.
  bool takes_dot_products() const {
    if constexpr (std::same_as<Left<T>, MatrixView<T>>) {
      return (rows == 1 || columns == 1) && a.column_stride == 1 && b.row_stride == 1;
    }
    return false;
  }
  /// The part that gives some rows or columns of the result. If `b` is packed, columns must start
  /// at a whole vector, and be at least a vector wide.
  Gemm rows_between(std::int64_t first, std::int64_t last) const {
    Gemm part = *this;
    part.rows = last - first;
    part.a = a.from(first, 0);
    part.out += first * out_stride;
    return part;
  }
  Gemm columns_between(std::int64_t first, std::int64_t last) const {
    Gemm part = *this;
    part.columns = last - first;
    part.b = b.from(0, first);
    part.out += first;
    if (packed_b != nullptr) part.packed_b += first * depth;
    return part;
  }

  /// The work, in the units of piece_cost.
  std::int64_t cost() const;
  /// Computes it on this thread.
  void compute() const;
  /// Computes it on several threads, if that pays.
  void compute(const KernelCall& call) const;
};

/// How finely the rows of a product may be cut, if each range has to read all the `weights` of its
/// second matrix, and to pack them unless they are packed already.
constexpr Grain row_grain(std::int64_t weights, bool is_packed) {
  return {.least = weights > cache_elements ? 96 : is_packed ? 32 : 64, .step = 8};
}

/// How many elements a vector holds.
template <class T>
std::int64_t vector_lanes();

/// Copies b[depth, columns], of float or double, into the order in which a product reads it: strips
/// one vector wide.
template <class T>
void pack_matrix(const MatrixView<T>& b, std::int64_t depth, std::int64_t columns, T* packed);
template <class T>
Shape packed_shape(std::int64_t depth, std::int64_t columns);

}  // namespace sluice

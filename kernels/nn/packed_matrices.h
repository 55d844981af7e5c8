#pragma once

#include <cstdint>

#include "kernels/simd/gemm.h"

namespace sluice {

/// Matrices of one shape, each packed to be the second operand of a Gemm.
template <class T>
struct PackedMatrices {
  std::int64_t depth, columns;
  /// It has a row for each matrix.
  Tensor elements;

  /// The elements for `count` matrices, each of which lies `stride` after the one before.
  static Tensor pack(const KernelCall& call, std::int64_t depth, std::int64_t columns,
                     MatrixView<T> first, std::int64_t count, std::int64_t stride) {
    const std::int64_t size = packed_shape<T>(depth, columns).element_count();
    Tensor packed = call.allocate(dtype_of<T>, {count, size});
    for (std::int64_t i = 0; i < count; ++i) {
      pack_matrix<T>({first.data + i * stride, first.row_stride, first.column_stride}, depth,
                     columns, packed.mutable_values<T>().data() + i * size);
    }
    return packed;
  }

  /// The product of some rows and one of the matrices.
  template <template <class> class Left>
  Gemm<T, Left> product(std::int64_t rows, Left<T> a, std::int64_t index, T* out,
                        std::int64_t out_stride) const {
    const T* const b = static_cast<const T*>(elements.data()) + index * elements.shape()[1];
    // The Gemm reads only the packed matrix, so its view need only stay within that.
    return {rows, depth, columns, a, {b, 0, 0}, out, out_stride, GemmMode::overwrite, b};
  }
};

}  // namespace sluice

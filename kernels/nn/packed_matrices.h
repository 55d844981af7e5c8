#pragma once

#include <cstdint>

#include "kernels/simd/gemm.h"

namespace sluice {

/// Matrices of one shape, each packed to be the second operand of a Gemm.
template <class T>
class PackedMatrices {
 public:
  PackedMatrices(std::int64_t depth, std::int64_t columns)
      : depth_(depth), columns_(columns), size_(packed_shape<T>(depth, columns).element_count()) {}

  /// That of the tensor which holds `count` of them.
  Shape shape(std::int64_t count) const { return {count, size_}; }

  /// Packs `count` matrices, each of which lies `stride` after the one before.
  Tensor pack(const KernelCall& call, MatrixView<T> first, std::int64_t count,
              std::int64_t stride) const {
    Tensor packed = call.allocate(dtype_of<T>, shape(count));
    for (std::int64_t i = 0; i < count; ++i) {
      pack_matrix<T>({first.data + i * stride, first.row_stride, first.column_stride}, depth_,
                     columns_, packed.mutable_values<T>().data() + i * size_);
    }
    return packed;
  }

  /// The product of some rows and one of the matrices that pack() gave.
  template <template <class> class Left>
  Gemm<T, Left> product(std::int64_t rows, Left<T> a, const T* packed, std::int64_t index, T* out,
                        std::int64_t out_stride) const {
    const T* const b = packed + index * size_;
    // The Gemm reads only the packed matrix, so its view need only stay within that.
    return {rows, depth_, columns_, a, {b, 0, 0}, out, out_stride, GemmMode::overwrite, b};
  }

 private:
  std::int64_t depth_, columns_, size_;
};

}  // namespace sluice

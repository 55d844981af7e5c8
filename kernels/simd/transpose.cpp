#include "kernels/simd/transpose.h"

#define HWY_TARGET_INCLUDE "kernels/simd/transpose.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/vectors.h"

HWY_BEFORE_NAMESPACE();
namespace sluice::HWY_NAMESPACE {
namespace {

/// Goes through a band of rows at a time, so that each cache line on either side is used whole
/// while it is at hand. The last squares overlap those before.
template <class T>
void transpose_by_squares(const T* from, std::int64_t from_stride, std::int64_t rows,
                          std::int64_t columns, T* to, std::int64_t to_stride) {
  constexpr std::int64_t side = lanes_of<T>;
  constexpr std::int64_t band = 32;
  for (std::int64_t first = 0; first < rows; first += band) {
    for (std::int64_t column = 0; column < columns; column += side) {
      const std::int64_t j = std::min(column, columns - side);
      for (std::int64_t row = first; row < std::min(first + band, rows); row += side) {
        const std::int64_t i = std::min(row, rows - side);
        transpose_square(from + i * from_stride + j, from_stride, to + j * to_stride + i,
                         to_stride);
      }
    }
  }
}

}  // namespace
}  // namespace sluice::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sluice {

template <class T>
void transpose(const T* from, std::int64_t from_stride, std::int64_t rows, std::int64_t columns,
               T* to, std::int64_t to_stride) {
  SLUICE_DISPATCH(transpose_by_squares<T>)(from, from_stride, rows, columns, to, to_stride);
}

template void transpose(const float*, std::int64_t, std::int64_t, std::int64_t, float*,
                        std::int64_t);
template void transpose(const double*, std::int64_t, std::int64_t, std::int64_t, double*,
                        std::int64_t);

}  // namespace sluice
#endif

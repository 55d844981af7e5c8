#pragma once

#include <cstdint>

namespace sluice {

/// The least side of a matrix that transpose() takes.
inline constexpr std::int64_t least_transposed_side = 16;

/// Sets to[j * to_stride + i] to from[i * from_stride + j], for each row i and column j. T is float
/// or double, but only bits are moved, so it may stand for any type of its size.
template <class T>
void transpose(const T* from, std::int64_t from_stride, std::int64_t rows, std::int64_t columns,
               T* to, std::int64_t to_stride);

}  // namespace sluice

#pragma once

/// Read-only views of matrices.

#include <cstdint>

namespace sluice {

template <class T>
struct MatrixView {
  const T* data;
  std::int64_t row_stride;
  std::int64_t column_stride = 1;

  const T& at(std::int64_t row, std::int64_t column) const {
    return data[row * row_stride + column * column_stride];
  }
  /// An element is at the offset of its column from the start of its row.
  const T* row_start(std::int64_t row) const { return data + row * row_stride; }
  std::int64_t column_offset(std::int64_t column) const { return column * column_stride; }
  /// The submatrix whose top left corner is that element.
  MatrixView from(std::int64_t row, std::int64_t column) const {
    return {&at(row, column), row_stride, column_stride};
  }
  /// The matrix whose elements all lie that much further on.
  MatrixView shifted(std::int64_t offset) const {
    return {data + offset, row_stride, column_stride};
  }
  MatrixView transposed() const { return {data, column_stride, row_stride}; }
};

/// A matrix whose rows and columns lie at offsets that are listed. So the patches of an image,
/// which overlap, can be the rows of a matrix without being copied.
template <class T>
struct GatheredView {
  const T* data;
  const std::int64_t* row_offsets;
  const std::int64_t* column_offsets;

  const T* row_start(std::int64_t row) const { return data + row_offsets[row]; }
  std::int64_t column_offset(std::int64_t column) const { return column_offsets[column]; }
  GatheredView from(std::int64_t row, std::int64_t column) const {
    return {data, row_offsets + row, column_offsets + column};
  }
  GatheredView shifted(std::int64_t offset) const {
    return {data + offset, row_offsets, column_offsets};
  }
  GatheredView transposed() const { return {data, column_offsets, row_offsets}; }
};

}  // namespace sluice

#pragma once

/// Splitting a tensor into rows and stacking rows into a tensor, for lists and TensorArrays.

#include <cstdint>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include <sluice/registry.h>

namespace sluice {

/// The elements of an int32 vector of indices. Throws Error for any other tensor.
std::span<const std::int32_t> read_row_indices(const Tensor& indices);

/// A row of a tensor, which may be one of variants, without a copy.
Tensor row_of(const Tensor& tensor, std::int64_t row);

/// Tells whether the indices are 0, 1, 2 and so on, with one for each row of the tensor.
bool are_rows_in_order(const Tensor& tensor, const Tensor& indices);

/// Calls store(indices[i], row i) for each row of a tensor, which must have one for each index. The
/// rows are views of a compacted tensor, and may be stored as they are (Compact::no).
void scatter_rows(const KernelCall& call, Tensor tensor, const Tensor& indices,
                  const std::function<void(std::int64_t, Tensor)>& store);
/// Likewise, cuts a tensor into runs of rows of the given lengths, and calls store(i, run i) for
/// each.
void split_rows(const KernelCall& call, Tensor tensor, const Tensor& lengths,
                const std::function<void(std::int64_t, Tensor)>& store);

/// Makes a tensor of `count` rows. Those that are not given are zeros.
class RowStacker {
 public:
  RowStacker(const KernelCall& call, DType dtype, std::int64_t count, const Shape& row);

  /// Rows must come in order. Throws Error if the element has another shape.
  void put(std::int64_t row, Tensor element);
  Tensor finish() &&;

 private:
  void zero_up_to(std::int64_t row);
  void copy_waiting();

  const KernelCall& call_;
  Shape shape_;
  Tensor result_;
  /// In place of the result, if the rows are variants. One that is not given is an empty optional.
  std::vector<Tensor> variants_;
  std::int64_t row_size_;
  std::int64_t next_row_ = 0;
  /// Rows are copied in batches, which several threads can share.
  std::vector<std::pair<std::int64_t, Tensor>> waiting_;
};

/// Joins element(0) to element(count - 1) along their first axes into output 0, and gives their
/// lengths as output 1. `row` is what is known of their other axes: all, if there are no elements.
void concat_rows(KernelCall& call, DType dtype, std::int64_t count, PartialShape row,
                 const std::function<Tensor(std::int64_t)>& element);

/// Shape rules, for an element of the list or array in input 0, and for concat_rows() of them all.
PartialShape held_element_shape(const Node& node);
void concat_rows_types(const Node& node, std::span<ValueType> outputs);

/// The shape of elements that were never written, and so read as zeros. Throws Error unless it is
/// complete.
const Shape& shape_of_unwritten(const PartialShape& shape);

}  // namespace sluice

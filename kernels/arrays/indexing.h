#pragma once

/// Reading and writing the slices of a tensor that indices pick.

#include <cstdint>
#include <span>

#include <sluice/registry.h>

namespace sluice {

/// The slices along an axis. The first `batch_axes` axes of both tensors are matched one to one.
/// The result is never a view, so it does not keep a variable from being updated in place.
Tensor gather_slices(const KernelCall& call, const Tensor& params, const Tensor& indices,
                     std::int64_t given_axis, std::int64_t batch_axes);
/// The same along the first axis.
Tensor take_rows(const KernelCall& call, const Tensor& tensor, std::span<const std::int64_t> rows);
/// As GatherNd. An index out of range is an Error, or else gives zeros.
Tensor gather_tuples(const KernelCall& call, const Tensor& params, const Tensor& indices,
                     bool ignores_bad);
/// The attr batch_dims as a number of axes. Throws Error if there cannot be that many.
int checked_batch_axes(std::int64_t batch_axes, int indices_rank, int axis);
Shape gathered_shape(const Shape& params, const Shape& indices, int axis, int batch_axes);

/// Finds the slices of a tensor that tuples of indices into its first axes pick.
class SliceFinder {
 public:
  /// Each tuple lies along the last axis of `indices`, which must outlive this, as must the shape.
  static SliceFinder of_tuples(const Shape& shape, const Tensor& indices);
  /// Each index picks a row.
  static SliceFinder of_rows(const Shape& shape, const Tensor& indices);

  /// The shape of all the slices together.
  Shape slices_shape() const;
  /// The elements in one slice.
  std::int64_t slice_size() const { return slice_size_; }
  /// Where a slice starts, or -1 if its indices are out of range.
  std::int64_t find(std::int64_t slice) const;
  /// Throws Error if find() would give -1 for any slice that is not empty.
  void check() const;
  /// The number of slices; 0 if they are empty.
  std::int64_t count() const { return count_; }

 private:
  SliceFinder(const Shape& shape, const Tensor& indices, int outer_axes, int tuple_length);

  const Shape* shape_;
  const Tensor* indices_;
  int outer_axes_, tuple_length_;
  std::int64_t slice_size_, count_;
};

/// Tells, from the attr bad_indices_policy, whether indices out of range are skipped.
bool ignores_bad_indices(const Node& node);

enum class ScatterMode { add, subtract, multiply, divide, minimum, maximum, assign };

/// Updates slices of a tensor in order, skipping those that are out of range. If this throws,
/// the target keeps its value.
void scatter_slices(const KernelCall& call, Tensor& target, const SliceFinder& slices,
                    const Tensor& updates, ScatterMode mode);

}  // namespace sluice

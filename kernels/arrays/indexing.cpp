#include "kernels/arrays/indexing.h"

#include <array>

#include "core/ir/element_functions.h"
#include "kernels/math/arithmetic.h"
#include "kernels/math/cast.h"
#include "kernels/support/copying.h"
#include "kernels/support/elementwise.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

/// Integers wrap round, and bools are added by or.
Elementwise combiner_for(ScatterMode mode, DType dtype) {
  if (dtype == DType::boolean && mode == ScatterMode::add) return elementwise<Bools>(either)(dtype);
  constexpr std::array families = {addition, subtraction,      multiplication,
                                   division, minimum_function, maximum_function};
  return families.at(static_cast<std::size_t>(mode))(dtype);
}

}  // namespace

Tensor gather_slices(const KernelCall& call, const Tensor& params, const Tensor& indices,
                     std::int64_t given_axis, std::int64_t batch_axes) {
  if (is_integer(indices.dtype()) && !Indices::contains(indices.dtype())) {
    return gather_slices(call, params, cast_tensor(call, indices, DType::int64), given_axis,
                         batch_axes);
  }
  const Shape& shape = params.shape();
  const int axis = checked_axis(given_axis, params.rank());
  const int batch = checked_batch_axes(batch_axes, indices.rank(), axis);
  if (subshape(shape, 0, batch) != subshape(indices.shape(), 0, batch)) {
    throw error("the first {} axes of {} and of the indices {} differ", batch, describe(params),
                describe(indices));
  }
  Tensor result =
      call.allocate(params.dtype(), gathered_shape(shape, indices.shape(), axis, batch));
  if (result.size() == 0) return result;

  const std::int64_t blocks = count_in(shape, 0, axis);
  const std::int64_t blocks_per_batch = count_in(shape, batch, axis);
  const std::int64_t picks = count_in(indices.shape(), batch);
  const std::int64_t length = shape[axis];
  const std::int64_t run = count_in(shape, axis + 1);
  const RunCopier copy(params, result);
  dispatch<Indices>(indices.dtype(), [&]<class T>() {
    for (std::int64_t block = 0; block < blocks; ++block) {
      const T* picked = static_cast<const T*>(indices.data()) + block / blocks_per_batch * picks;
      for (std::int64_t i = 0; i < picks; ++i) {
        if (picked[i] < 0 || picked[i] >= length) {
          throw error("index {} is outside axis {} of {}", picked[i], axis, describe(params))
              .with_fix(fmt::format("keep the indices in [0, {})", length));
        }
        copy((block * length + picked[i]) * run, (block * picks + i) * run, run);
      }
    }
  });
  return result;
}

Tensor take_rows(const KernelCall& call, const Tensor& tensor, std::span<const std::int64_t> rows) {
  return gather_slices(call, tensor, Tensor::borrow({std::ssize(rows)}, rows), 0, 0);
}

Tensor gather_tuples(const KernelCall& call, const Tensor& params, const Tensor& indices,
                     bool ignores_bad) {
  const auto slices = SliceFinder::of_tuples(params.shape(), indices);
  if (!ignores_bad) slices.check();
  Tensor result = ignores_bad ? allocate_zeros(call, params.dtype(), slices.slices_shape())
                              : call.allocate(params.dtype(), slices.slices_shape());
  const RunCopier copy(params, result);
  for (std::int64_t slice = 0; slice < slices.count(); ++slice) {
    const std::int64_t start = slices.find(slice);
    if (start >= 0) copy(start, slice * slices.slice_size(), slices.slice_size());
  }
  return result;
}

int checked_batch_axes(std::int64_t batch_axes, int indices_rank, int axis) {
  const std::int64_t count = batch_axes < 0 ? batch_axes + indices_rank : batch_axes;
  if (count < 0 || count > indices_rank || count > axis) {
    throw error("batch_dims is {}, but the axis is {} and the indices have rank {}", batch_axes,
                axis, indices_rank);
  }
  return static_cast<int>(count);
}

Shape gathered_shape(const Shape& params, const Shape& indices, int axis, int batch_axes) {
  return join_shapes(join_shapes(subshape(params, 0, axis), subshape(indices, batch_axes)),
                     subshape(params, axis + 1));
}

SliceFinder::SliceFinder(const Shape& shape, const Tensor& indices, int outer_axes,
                         int tuple_length)
    : shape_(&shape),
      indices_(&indices),
      outer_axes_(outer_axes),
      tuple_length_(tuple_length),
      slice_size_(count_in(shape, tuple_length)),
      count_(slice_size_ == 0 ? 0 : count_in(indices.shape(), 0, outer_axes)) {
  expect_type<Integers>(indices.dtype());
}

SliceFinder SliceFinder::of_tuples(const Shape& shape, const Tensor& indices) {
  expect_rank_at_least(indices, 1, "the indices");
  const std::int64_t length = indices.shape()[indices.rank() - 1];
  if (length > shape.rank()) {
    throw error("tuples of {} indices are too long for the shape {}", length, shape);
  }
  return {shape, indices, indices.rank() - 1, static_cast<int>(length)};
}

SliceFinder SliceFinder::of_rows(const Shape& shape, const Tensor& indices) {
  if (shape.rank() == 0) throw Error("a scalar has no rows to index");
  return {shape, indices, indices.rank(), 1};
}

Shape SliceFinder::slices_shape() const {
  return join_shapes(subshape(indices_->shape(), 0, outer_axes_), subshape(*shape_, tuple_length_));
}

std::int64_t SliceFinder::find(std::int64_t slice) const {
  std::int64_t position = 0;
  for (int axis = 0; axis < tuple_length_; ++axis) {
    const std::int64_t index = integer_at(*indices_, slice * tuple_length_ + axis);
    if (index < 0 || index >= (*shape_)[axis]) return -1;
    position = position * (*shape_)[axis] + index;
  }
  return position * slice_size_;
}

void SliceFinder::check() const {
  for (std::int64_t slice = 0; slice < count_ && tuple_length_ > 0; ++slice) {
    if (find(slice) >= 0) continue;
    throw error("the index {} is outside the shape {}",
                to_string(indices_->view(slice * tuple_length_, {tuple_length_})), *shape_);
  }
}

bool ignores_bad_indices(const Node& node) {
  const auto& policy = node.attr<std::string>("bad_indices_policy");
  if (policy.empty() || policy == "DEFAULT" || policy == "ERROR") return false;
  if (policy == "IGNORE") return true;
  throw error("the attr 'bad_indices_policy' must be DEFAULT, ERROR or IGNORE, but is '{}'",
              policy);
}

void scatter_slices(const KernelCall& call, Tensor& target, const SliceFinder& slices,
                    const Tensor& updates, ScatterMode mode) {
  if (updates.shape() != slices.slices_shape()) {
    throw error("the updates are {}, but the indices pick the shape {} from {}", describe(updates),
                slices.slices_shape(), describe(target));
  }
  const Elementwise combine =
      mode == ScatterMode::assign ? Elementwise() : combiner_for(mode, target.dtype());
  // This throws for an integer that is 0, while the target still has its value.
  if (mode == ScatterMode::divide) combine.apply(call, updates, updates);
  make_writable(call, target);
  const RunCopier copy(updates, target);
  if (target.dtype() == DType::string) {
    StringBuffer::of_writable(target).reserve(updates.values<std::string>());
  }
  auto* const totals = static_cast<std::byte*>(target.mutable_data());
  const auto* const terms = static_cast<const std::byte*>(updates.data());
  const std::size_t bytes = size_of(target.dtype());
  const std::int64_t run = slices.slice_size();
  for (std::int64_t slice = 0; slice < slices.count(); ++slice) {
    const std::int64_t start = slices.find(slice);
    if (start < 0) continue;
    if (mode == ScatterMode::assign) {
      copy(slice * run, start, run);
    } else {
      combine.run(totals + start * bytes, terms + slice * run * bytes, totals + start * bytes, run);
    }
  }
}

}  // namespace sluice

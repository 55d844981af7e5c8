#include "kernels/arrays/indexing.h"

#include <type_traits>

#include "core/ir/element_functions.h"
#include "kernels/support/arguments.h"
#include "kernels/support/copying.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

/// Integers wrap round, and bools are or-ed.
template <class T>
void accumulate_run(T* sums, const T* terms, std::int64_t count, bool subtracts) {
  for (std::int64_t i = 0; i < count; ++i) {
    if constexpr (std::is_same_v<T, bool>) {
      sums[i] = sums[i] || terms[i];
    } else {
      sums[i] = subtracts ? minus(sums[i], terms[i]) : plus(sums[i], terms[i]);
    }
  }
}

using AccumulateRun = void (*)(void* sums, std::int64_t to, const void* terms, std::int64_t from,
                               std::int64_t count, bool subtracts);

AccumulateRun accumulator_for(DType dtype, ScatterMode mode) {
  if (dtype == DType::boolean && mode == ScatterMode::subtract) reject_dtype(dtype);
  return dispatch<PlainTypes>(dtype, []<class T>() -> AccumulateRun {
    return [](void* sums, std::int64_t to, const void* terms, std::int64_t from, std::int64_t count,
              bool subtracts) {
      accumulate_run(static_cast<T*>(sums) + to, static_cast<const T*>(terms) + from, count,
                     subtracts);
    };
  });
}

}  // namespace

Tensor gather_slices(const KernelCall& call, const Tensor& params, const Tensor& indices,
                     std::int64_t given_axis, std::int64_t batch_axes) {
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
  expect_type<Indices>(indices.dtype());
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
  const AccumulateRun accumulate =
      mode == ScatterMode::assign ? nullptr : accumulator_for(target.dtype(), mode);
  make_writable(call, target);
  const RunCopier copy(updates, target);
  if (target.dtype() == DType::string) {
    StringBuffer::of_writable(target).reserve(updates.values<std::string>());
  }
  void* sums = target.mutable_data();
  const std::int64_t run = slices.slice_size();
  for (std::int64_t slice = 0; slice < slices.count(); ++slice) {
    const std::int64_t start = slices.find(slice);
    if (start < 0) continue;
    if (accumulate == nullptr) {
      copy(slice * run, start, run);
    } else {
      accumulate(sums, start, updates.data(), slice * run, run, mode == ScatterMode::subtract);
    }
  }
}

}  // namespace sluice

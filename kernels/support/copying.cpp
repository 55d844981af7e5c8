#include "kernels/support/copying.h"

#include <array>
#include <cstdlib>
#include <span>
#include <utility>

#include "core/ops/run_context.h"
#include "core/support/errors.h"
#include "kernels/simd/transpose.h"

namespace sluice {
namespace {

/// An axis of a copy, with its stride on each side. It has no initialisers, so that an array of
/// them costs nothing to make.
struct CopyAxis {
  std::int64_t size, from, to;
};

/// Stands for any number of its size.
template <class Bits>
struct [[gnu::may_alias]] RawElement {
  Bits bits;
};

/// The two innermost axes of a copy.
template <class T>
void copy_plane(const T* from, T* to, CopyAxis rows, CopyAxis columns) {
  if (columns.to == 1 && (columns.from == 1 || columns.from == 0)) {
    for (std::int64_t row = 0; row < rows.size; ++row) {
      if (columns.from == 1) {
        std::copy_n(from + row * rows.from, columns.size, to + row * rows.to);
      } else {
        std::fill_n(to + row * rows.to, columns.size, T(from[row * rows.from]));
      }
    }
    return;
  }
  if constexpr (sizeof(T) >= sizeof(float)) {
    if (columns.to == 1 && rows.from == 1 &&
        std::min(rows.size, columns.size) >= least_transposed_side) {
      using Float = std::conditional_t<sizeof(T) == sizeof(float), float, double>;
      return transpose(reinterpret_cast<const Float*>(from), columns.from, columns.size, rows.size,
                       reinterpret_cast<Float*>(to), rows.to);
    }
  }
  // In a transpose each column is on its own cache line, so a few at a time serve all the rows.
  constexpr std::int64_t band = 32;
  for (std::int64_t first = 0; first < columns.size; first += band) {
    const std::int64_t last = std::min(first + band, columns.size);
    for (std::int64_t row = 0; row < rows.size; ++row) {
      for (std::int64_t column = first; column < last; ++column) {
        to[row * rows.to + column * columns.to] = from[row * rows.from + column * columns.from];
      }
    }
  }
}

template <class T>
void copy_axes(const T* from, T* to, std::span<const CopyAxis> axes) {
  if (axes.size() == 2) return copy_plane(from, to, axes[0], axes[1]);
  for (std::int64_t i = 0; i < axes[0].size; ++i) {
    copy_axes(from + i * axes[0].from, to + i * axes[0].to, axes.subspan(1));
  }
}

/// For strings, each of which must be charged for.
void copy_one_by_one(const RunCopier& copy, std::int64_t from, std::int64_t to,
                     std::span<const CopyAxis> axes) {
  if (axes.empty()) return copy(from, to, 1);
  for (std::int64_t i = 0; i < axes[0].size; ++i) {
    copy_one_by_one(copy, from + i * axes[0].from, to + i * axes[0].to, axes.subspan(1));
  }
}

/// The axes of a copy that is not empty, outermost first: as few as possible, but at least two.
class CopyLoops {
 public:
  CopyLoops(const StridedRegion& source, const StridedRegion& target) {
    axes_[0] = axes_[1] = {1, 0, 0};
    for (int axis = 0; axis < source.sizes.rank(); ++axis) {
      add({source.sizes[axis], source.strides[axis], target.strides[axis]});
    }
    // The axis along which the source is contiguous belongs in the innermost plane.
    for (std::size_t i = padding; i + 2 < end_; ++i) {
      if (std::abs(axes_[i].from) == 1) std::swap(axes_[i], axes_[end_ - 2]);
    }
  }

  std::span<const CopyAxis> axes() const {
    return std::span(axes_).first(end_).subspan(std::min(padding, end_ - 2));
  }

 private:
  static constexpr std::size_t padding = 2;

  void add(CopyAxis axis) {
    if (axis.size == 1) return;
    CopyAxis& outer = axes_[end_ - 1];
    if (end_ > padding && outer.from == axis.from * axis.size && outer.to == axis.to * axis.size) {
      outer = {outer.size * axis.size, axis.from, axis.to};
    } else {
      axes_.at(end_++) = axis;
    }
  }

  std::array<CopyAxis, padding + 63> axes_;  // Each axis at least doubles an int64.
  std::size_t end_ = padding;
};

bool is_empty_region(const StridedRegion& region) {
  return std::find(region.sizes.begin(), region.sizes.end(), 0) != region.sizes.end();
}

bool is_contiguous_region(const StridedRegion& region) {
  std::int64_t stride = 1;
  for (int axis = region.sizes.rank() - 1; axis >= 0; --axis) {
    if (region.sizes[axis] != 1 && region.strides[axis] != stride) return false;
    stride *= region.sizes[axis];
  }
  return true;
}

}  // namespace

void RunCopier::copy_strings(std::int64_t from, std::int64_t to, std::int64_t count) const {
  const std::string* source = reinterpret_cast<const std::string*>(from_) + from;
  std::string* target = reinterpret_cast<std::string*>(to_) + to;
  for (std::int64_t i = 0; i < count; ++i) strings_->assign(target[i], source[i]);
}

void copy_region(const Tensor& from, const StridedRegion& source, Tensor& to,
                 const StridedRegion& target) {
  if (is_empty_region(source)) return;
  const CopyLoops loops(source, target);
  void* destination = to.mutable_data();
  const auto copy = [&]<class T>(const T* origin) {
    copy_axes(origin + source.start, static_cast<T*>(destination) + target.start, loops.axes());
  };
  switch (size_of(from.dtype())) {
    case 1:
      return copy(static_cast<const std::byte*>(from.data()));
    case 2:
      return copy(static_cast<const RawElement<std::uint16_t>*>(from.data()));
    case 4:
      return copy(static_cast<const RawElement<std::uint32_t>*>(from.data()));
    case 8:
      return copy(static_cast<const RawElement<std::uint64_t>*>(from.data()));
    default:
      return copy_one_by_one(RunCopier(from, to), source.start, target.start, loops.axes());
  }
}

Tensor read_region(const KernelCall& call, const Tensor& tensor, const StridedRegion& region,
                   Shape shape) {
  if (shape.element_count() == 0) return call.allocate(tensor.dtype(), std::move(shape));
  if (is_contiguous_region(region)) return tensor.view(region.start, std::move(shape));
  Tensor result = call.allocate(tensor.dtype(), std::move(shape));
  copy_region(tensor, region, result, StridedRegion::whole(region.sizes));
  return result;
}

void write_region(Tensor& tensor, const StridedRegion& region, const Tensor& values) {
  copy_region(values, StridedRegion::whole(region.sizes), tensor, region);
}

StridedRegion reordered_region(const Shape& shape, const Shape& order) {
  const StridedRegion whole = StridedRegion::whole(shape);
  StridedRegion region;
  for (const std::int64_t axis : order) {
    region.add_axis(whole.sizes[static_cast<int>(axis)], whole.strides[static_cast<int>(axis)]);
  }
  return region;
}

Tensor reordered(const KernelCall& call, const Tensor& tensor, const Shape& order) {
  const StridedRegion region = reordered_region(tensor.shape(), order);
  return read_region(call, tensor, region, region.sizes);
}

Tensor joined_elements(const KernelCall& call, std::span<const Tensor> parts, Shape shape) {
  std::int64_t total = 0;
  for (const Tensor& part : parts) {
    if (part.dtype() != parts[0].dtype())
      throw error("{} cannot be joined to {}", part.dtype(), parts[0].dtype());
    total += part.size();
  }
  if (total != shape.element_count())
    throw error("{} elements cannot have the shape {}", total, shape);
  Tensor result = call.allocate(parts[0].dtype(), std::move(shape));
  for (std::int64_t next = 0; const Tensor& part : parts) {
    RunCopier(part, result)(0, next, part.size());
    next += part.size();
  }
  return result;
}

Tensor broadcast_to(const KernelCall& call, const Tensor& input, Shape shape) {
  if (input.shape() == shape && is_plain(input.dtype())) return input;
  const StridedRegion region = StridedRegion::broadcast(input.shape(), shape);
  return read_region(call, input, region, std::move(shape));
}

Tensor filled(const KernelCall& call, Shape shape, const Tensor& scalar) {
  Tensor result = call.allocate(scalar.dtype(), std::move(shape));
  copy_region(scalar, {{result.size()}, {0}}, result, StridedRegion::whole({result.size()}));
  return result;
}

Tensor allocate_zeros(const KernelCall& call, DType dtype, Shape shape) {
  Tensor result = call.allocate(dtype, std::move(shape));
  if (is_plain(dtype)) std::memset(result.mutable_data(), 0, result.size() * size_of(dtype));
  return result;
}

void make_writable(const KernelCall& call, Tensor& tensor) {
  MemoryBudget* budget = call.context().memory();
  const bool has_uncounted_text =
      tensor.dtype() == DType::string && !TensorBuffer::of(tensor)->is_charged_to(budget);
  if (!tensor.is_writable() || has_uncounted_text) tensor = copy_of_elements(tensor, budget);
}

}  // namespace sluice

#pragma once

/// Moving elements between tensors. Everything here goes by the size of an element, not its type.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>

#include <sluice/registry.h>

#include "core/ir/strided_region.h"
#include "core/values/tensor_buffer.h"

namespace sluice {

/// Copies runs of elements between two tensors of one type, which must stay where they are. Throws
/// Error for lists and handles, and if the text of strings would pass the memory limit.
class RunCopier {
 public:
  RunCopier(const Tensor& from, Tensor& to)
      : to_(static_cast<std::byte*>(to.mutable_data())),
        from_(static_cast<const std::byte*>(from.data())),
        element_bytes_(static_cast<std::int64_t>(size_of(to.dtype()))),
        strings_(element_bytes_ == 0 ? &StringBuffer::of_writable(to) : nullptr) {}

  void operator()(std::int64_t from, std::int64_t to, std::int64_t count) const {
    if (element_bytes_ == 0) return copy_strings(from, to, count);
    std::byte* target = to_ + to * element_bytes_;
    const std::byte* source = from_ + from * element_bytes_;
    // A copy of a fixed size is one instruction, and any other is a call.
    const std::int64_t bytes = count * element_bytes_;
    if (bytes == 4) {
      std::memcpy(target, source, 4);
    } else if (bytes == 8) {
      std::memcpy(target, source, 8);
    } else {
      std::memcpy(target, source, bytes);
    }
  }

 private:
  void copy_strings(std::int64_t from, std::int64_t to, std::int64_t count) const;

  std::byte* to_;
  const std::byte* from_;
  std::int64_t element_bytes_;
  StringBuffer* strings_;
};

/// Copies between regions of equal sizes. They may be on one tensor if they do not overlap. Throws
/// Error as RunCopier does.
void copy_region(const Tensor& from, const StridedRegion& source, Tensor& to,
                 const StridedRegion& target);
/// The elements in a region, as a tensor of a shape with as many. It is a view if it can be.
Tensor read_region(const KernelCall& call, const Tensor& tensor, const StridedRegion& region,
                   Shape shape);
/// Fills a region with the elements of `values`, of which there must be as many.
void write_region(Tensor& tensor, const StridedRegion& region, const Tensor& values);

/// A tensor of that shape with its axes in another order, which must list each of them once.
StridedRegion reordered_region(const Shape& shape, const Shape& order);
Tensor reordered(const KernelCall& call, const Tensor& tensor, const Shape& order);

/// The elements of one tensor after another's, in a shape. Throws Error unless it holds as many,
/// and they are of one type. There must be at least one tensor.
Tensor joined_elements(const KernelCall& call, std::span<const Tensor> parts, Shape shape);

/// A tensor repeated to a shape, to which its own must broadcast.
Tensor broadcast_to(const KernelCall& call, const Tensor& input, Shape shape);
/// A new tensor of copies of a scalar, or of zeros.
Tensor filled(const KernelCall& call, Shape shape, const Tensor& scalar);
Tensor allocate_zeros(const KernelCall& call, DType dtype, Shape shape);
/// Replaces a tensor that is shared or borrowed by a copy, which counts towards the memory limit.
/// Strings from outside the executor are copied too, or their text could grow uncounted.
void make_writable(const KernelCall& call, Tensor& tensor);

}  // namespace sluice

#include <algorithm>
#include <bit>
#include <limits>
#include <new>
#include <utility>

#include "core/support/errors.h"
#include "core/values/dispatch.h"
#include "core/values/storage.h"
#include "core/values/tensor_buffer.h"

namespace sluice {
namespace {

static_assert(std::endian::native == std::endian::little, "files and words are little-endian");

std::size_t element_bytes(DType dtype) {
  if (dtype == DType::string) return sizeof(std::string);
  if (!is_plain(dtype)) reject_dtype(dtype);
  return size_of(dtype);
}

}  // namespace

void detail::Shared::release() const noexcept {
  if (has_one_owner() || owners_.fetch_sub(1, std::memory_order_acq_rel) == 1) delete this;
}

Tensor TensorAccess::allocate(DType dtype, Shape shape, MemoryBudget* budget) {
  const auto count = static_cast<std::size_t>(shape.element_count());
  std::size_t bytes = 0;
  if (__builtin_mul_overflow(count, element_bytes(dtype), &bytes) ||
      bytes > std::numeric_limits<std::size_t>::max() / 4) {
    throw Error(fmt::format("{}{} is larger than any memory", dtype, shape),
                Error::Kind::out_of_memory);
  }
  Tensor tensor;
  tensor.shape_ = std::move(shape);
  tensor.dtype_ = dtype;
  const auto own = [&](auto* owner) {
    tensor.is_local_ = false;
    tensor.owner_ = owner;
    tensor.storage_.remote = owner->elements();
  };
  if (dtype == DType::string) {
    own(new StringBuffer(count, budget));
  } else if (bytes > Tensor::local_bytes || !fits_word(dtype)) {
    own(NumberBuffer::create(count, bytes, budget));
  }
  return tensor;
}

Tensor TensorAccess::wrap(DType dtype, const Object* object) {
  Tensor tensor;
  tensor.dtype_ = dtype;
  tensor.is_local_ = false;
  tensor.owner_ = object;
  return tensor;
}

Tensor Tensor::zeros(DType dtype, Shape shape) {
  Tensor tensor = allocate_tensor(dtype, std::move(shape), nullptr);
  if (is_plain(dtype)) std::memset(tensor.mutable_data(), 0, tensor.size() * size_of(dtype));
  return tensor;
}

Tensor Tensor::borrow(DType dtype, Shape shape, const void* data, std::size_t count) {
  if (!is_plain(dtype)) throw error("elements of type {} cannot be borrowed", dtype);
  if (shape.element_count() != static_cast<std::int64_t>(count)) {
    throw error("{} elements cannot have the shape {}", count, shape);
  }
  Tensor tensor;
  tensor.shape_ = std::move(shape);
  tensor.dtype_ = dtype;
  tensor.is_local_ = fits_word(dtype) && count * size_of(dtype) <= local_bytes;
  if (!tensor.is_local_) {
    tensor.storage_.remote = const_cast<void*>(data);  // Without an owner it is never writable.
  } else if (count > 0) {
    std::memcpy(tensor.storage_.local.data(), data, count * size_of(dtype));
  }
  return tensor;
}

void Tensor::unshare() { *this = copy_of_elements(*this, nullptr); }

Tensor with_shape(Tensor tensor, Shape shape) {
  if (shape.element_count() != tensor.size()) {
    throw error("{} cannot take the shape {}", describe(tensor), shape);
  }
  if (shape.rank() + tensor.rank() > 0) element_bytes(tensor.dtype());  // Refuses an object.
  TensorAccess::set_shape(tensor, std::move(shape));
  return tensor;
}

Tensor Tensor::reshaped(Shape shape) const { return with_shape(*this, std::move(shape)); }

Tensor Tensor::view(std::int64_t first, Shape shape) const {
  const std::int64_t count = shape.element_count();
  if (first < 0 || count > size() - first) {
    throw error("{} elements from {} on lie outside {}", count, first, describe(*this));
  }
  const std::byte* start = static_cast<const std::byte*>(data()) + first * element_bytes(dtype_);
  if (fits_word(dtype_) && count * size_of(dtype_) <= local_bytes) {
    return borrow(dtype_, std::move(shape), start, count);
  }
  Tensor result;
  result.shape_ = std::move(shape);
  result.dtype_ = dtype_;
  result.is_local_ = false;
  result.owner_ = owner_;
  if (owner_ != nullptr) owner_->retain();
  result.storage_.remote = const_cast<std::byte*>(start);
  return result;
}

Tensor Tensor::owned() const {
  Tensor result = *this;
  if (TensorAccess::is_borrowed(result)) result.unshare();
  return result;
}

void Tensor::reject_type(DType wanted) const {
  throw error("expected elements of type {}, but found {}", wanted, describe(*this));
}

void Tensor::expect_size(std::size_t count) const {
  if (size() == static_cast<std::int64_t>(count)) return;
  throw error("{} has {} elements, not {}", describe(*this), size(), count);
}

void reject_object(const Tensor& tensor, const char* wanted) {
  throw error("expected {}, but found {}", wanted,
              is_object_type(tensor.dtype()) ? to_string(tensor) : describe(tensor));
}

bool identical(const Tensor& a, const Tensor& b) {
  if (a.dtype() != b.dtype() || a.shape() != b.shape()) return false;
  if (is_plain(a.dtype()))
    return std::memcmp(a.data(), b.data(), a.size() * size_of(a.dtype())) == 0;
  if (a.dtype() != DType::string) return TensorAccess::owner(a) == TensorAccess::owner(b);
  const auto strings = a.values<std::string>();
  return std::equal(strings.begin(), strings.end(), b.values<std::string>().begin());
}

}  // namespace sluice

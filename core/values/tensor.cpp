#include <algorithm>
#include <bit>
#include <cmath>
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

/// Tells whether a number keeps its value, but for a float's rounding, as a To.
template <class To, class From>
bool fits(From value) {
  if constexpr (std::is_same_v<To, From> || std::is_same_v<From, bool> ||
                std::is_floating_point_v<To>) {
    return true;
  } else if constexpr (std::is_same_v<To, bool>) {
    return value == 0 || value == 1;
  } else if constexpr (std::is_floating_point_v<From>) {
    return value == std::trunc(value) &&
           value >= static_cast<From>(std::numeric_limits<To>::min()) &&
           value < std::ldexp(From{1}, std::numeric_limits<To>::digits);
  } else {
    return std::in_range<To>(value);
  }
}

/// Converts by way of the widest type of each kind, which keeps the instantiations few.
template <class Wide>
void convert_elements(const Tensor& source, Tensor& result) {
  using Read = Wide (*)(const void*, std::size_t);
  const Read read = dispatch<PlainTypes>(source.dtype(), []<class From>() -> Read {
    return [](const void* data, std::size_t i) {
      return static_cast<Wide>(static_cast<const From*>(data)[i]);
    };
  });
  dispatch<PlainTypes>(result.dtype(), [&]<class To>() {
    const std::span<To> elements = result.mutable_values<To>();
    for (std::size_t i = 0; i < elements.size(); ++i) {
      const Wide value = read(source.data(), i);
      if (!fits<To>(value)) throw error("{} cannot be held in {}", value, result.dtype());
      elements[i] = static_cast<To>(value);
    }
  });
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
  } else if (bytes > Tensor::local_bytes) {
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

Tensor Tensor::borrow_bytes(DType dtype, Shape shape, const void* data, std::size_t count) {
  if (shape.element_count() != static_cast<std::int64_t>(count)) {
    throw error("{} elements cannot have the shape {}", count, shape);
  }
  Tensor tensor;
  tensor.shape_ = std::move(shape);
  tensor.dtype_ = dtype;
  tensor.is_local_ = count * size_of(dtype) <= local_bytes;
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
  if (shape.rank() > 0) element_bytes(tensor.dtype());  // Only scalars hold objects.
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
  if (is_plain(dtype_) && count * size_of(dtype_) <= local_bytes) {
    return borrow_bytes(dtype_, std::move(shape), start, count);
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

Tensor Tensor::converted(DType dtype) const {
  if (dtype == dtype_) return *this;
  if (!is_plain(dtype) || !is_plain(dtype_)) {
    throw error("{} cannot be converted to {}", dtype_, dtype);
  }
  Tensor result = allocate_tensor(dtype, shape_, nullptr);
  if (is_floating(dtype_)) {
    convert_elements<double>(*this, result);
  } else if (dtype_ == DType::uint64) {
    convert_elements<std::uint64_t>(*this, result);
  } else {
    convert_elements<std::int64_t>(*this, result);
  }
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

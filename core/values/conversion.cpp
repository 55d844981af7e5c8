/// Tensor::converted(), and the views of a tensor's bits as another type.

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "core/support/errors.h"
#include "core/values/dispatch.h"
#include "core/values/storage.h"

namespace sluice {
namespace {

/// Tells whether a number keeps its value, but for a float's rounding, as a To.
template <class To, class From>
bool fits(From value) {
  if constexpr (std::is_same_v<To, From> || !std::is_integral_v<To>) {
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
  const Read read = dispatch<Union<PlainTypes, Halves>>(source.dtype(), []<class From>() -> Read {
    return [](const void* data, std::size_t i) {
      return static_cast<Wide>(static_cast<const From*>(data)[i]);
    };
  });
  dispatch<Union<PlainTypes, Halves, Complexes>>(result.dtype(), [&]<class To>() {
    const std::span<To> elements = result.mutable_values<To>();
    for (std::size_t i = 0; i < elements.size(); ++i) {
      const Wide value = read(source.data(), i);
      if (!fits<To>(value)) throw error("{} cannot be held in {}", value, result.dtype());
      elements[i] = static_cast<To>(static_cast<RealOf<To>>(value));
    }
  });
}

DType integer_type_of(DType dtype) {
  switch (dtype) {
    case DType::qint8:
      return DType::int8;
    case DType::quint8:
      return DType::uint8;
    case DType::qint16:
      return DType::int16;
    case DType::quint16:
      return DType::uint16;
    case DType::qint32:
      return DType::int32;
    default:
      return dtype;
  }
}

}  // namespace

Tensor as_integers(Tensor tensor) {
  TensorAccess::set_dtype(tensor, integer_type_of(tensor.dtype()));
  return tensor;
}

Tensor parts_of_complex(const Tensor& tensor) {
  Shape shape = tensor.shape();
  shape.push_back(2);
  Tensor parts = tensor;
  TensorAccess::set_dtype(parts, real_type_of(tensor.dtype()));
  TensorAccess::set_shape(parts, std::move(shape));
  return parts;
}

Tensor Tensor::converted(DType dtype) const {
  if (dtype == dtype_) return *this;
  if (!is_plain(dtype) || !is_plain(dtype_) || (is_complex(dtype_) && !is_complex(dtype))) {
    throw error("{} cannot be converted to {}", dtype_, dtype);
  }
  Tensor result = allocate_tensor(integer_type_of(dtype), shape_, nullptr);
  if (is_complex(dtype_)) {
    const Tensor parts = parts_of_complex(*this).converted(real_type_of(dtype));
    std::memcpy(result.mutable_data(), parts.data(), size() * size_of(dtype));
  } else if (is_floating(dtype_)) {
    convert_elements<double>(*this, result);
  } else if (dtype_ == DType::uint64) {
    convert_elements<std::uint64_t>(*this, result);
  } else {
    convert_elements<std::int64_t>(as_integers(*this), result);
  }
  result.dtype_ = dtype;
  return result;
}

}  // namespace sluice

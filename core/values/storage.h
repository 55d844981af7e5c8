#pragma once

/// The inside of a Tensor: allocation, the objects that handles and variants hold, and direct
/// access to scalars for hot paths.

#include <concepts>
#include <cstdint>
#include <cstring>
#include <string>
#include <typeinfo>
#include <utility>

#include <sluice/tensor.h>

#include "core/values/memory.h"

namespace sluice {

class Container;
class Sequence;

/// What a scalar of type resource or variant holds: a variable, a list, and so on. Each subclass T
/// declares `static constexpr DType dtype` and `static constexpr const char* kind`, as "a list".
class Object : public detail::Shared {
 public:
  /// For messages and printing: "list of 3 float32[2]".
  virtual std::string describe() const = 0;
  /// Each is a dynamic_cast, but many times as quick.
  virtual const Container* as_container() const { return nullptr; }
  virtual const Sequence* as_sequence() const { return nullptr; }
};

namespace detail {

struct TensorAccess {
  static Tensor allocate(DType dtype, Shape shape, MemoryBudget* budget);
  static Tensor wrap(DType dtype, const Object* object);
  static const Shared* owner(const Tensor& tensor) { return tensor.owner_; }
  static bool is_borrowed(const Tensor& t) { return !t.is_local_ && t.owner_ == nullptr; }
  static void set_dtype(Tensor& tensor, DType dtype) { tensor.dtype_ = dtype; }
  static void set_shape(Tensor& tensor, Shape shape) { tensor.shape_ = std::move(shape); }

  /// A scalar that fits_word() always lives in the tensor itself, so these need no indirection.
  static std::uint64_t word(const Tensor& scalar) {
    std::uint64_t word = 0;
    std::memcpy(&word, scalar.storage_.local.data(), sizeof word);
    return word;
  }
  /// The tensor must be a plain scalar already, or have no value.
  static void set_word(Tensor& scalar, DType dtype, std::uint64_t word) {
    scalar.dtype_ = dtype;
    std::memcpy(scalar.storage_.local.data(), &word, sizeof word);
  }
  /// `to = from` for a plain scalar, where `to` is as for set_word().
  static void copy_scalar(const Tensor& from, Tensor& to) { set_word(to, from.dtype_, word(from)); }
  /// Tells whether a tensor is a plain scalar, or has no value.
  static bool is_word(const Tensor& t) { return t.rank() == 0 && t.owner_ == nullptr; }
  /// `tensor = Tensor()`, but quicker for a plain scalar.
  static void clear(Tensor& tensor) {
    if (is_word(tensor)) {
      tensor.dtype_ = DType::unknown;
    } else {
      tensor = Tensor();
    }
  }
};

}  // namespace detail

using detail::TensorAccess;

/// A tensor of numbers yet to be written, or of empty strings. Large ones start on a cache line.
inline Tensor allocate_tensor(DType dtype, Shape shape, MemoryBudget* budget) {
  return TensorAccess::allocate(dtype, std::move(shape), budget);
}

/// Tensor::reshaped() that moves the tensor, so that a writable one stays writable.
Tensor with_shape(Tensor tensor, Shape shape);

/// A quantised tensor as the integers that it holds, not copied; any other tensor as it is.
Tensor as_integers(Tensor tensor);
/// A complex tensor as floats, not copied, with a last axis for the real and the imaginary part.
Tensor parts_of_complex(const Tensor& tensor);

/// The index on each axis of the element at a position in row-major order.
Shape index_of_element(const Shape& shape, std::int64_t position);

/// Tells whether a tensor of that type holds an Object. It is a scalar, but for a VariantArray.
constexpr bool is_object_type(DType dtype) {
  return detail::info_of(dtype).kind == detail::TypeKind::object;
}

/// The object that a tensor holds, or null.
inline const Object* object_in(const Tensor& tensor) {
  return is_object_type(tensor.dtype()) ? static_cast<const Object*>(TensorAccess::owner(tensor))
                                        : nullptr;
}

/// A scalar that holds a new T(args...).
template <class T, class... Args>
requires(!std::derived_from<T, Budgeted>) Tensor make_object(Args&&... args) {
  return TensorAccess::wrap(T::dtype, new T(std::forward<Args>(args)...));
}

/// A scalar that holds a new T(budget, args...), whose own memory is charged to the budget.
template <std::derived_from<Budgeted> T, class... Args>
Tensor make_object(MemoryBudget* budget, Args&&... args) {
  return TensorAccess::wrap(T::dtype, new (budget, 0) T(budget, std::forward<Args>(args)...));
}

/// The T that a tensor holds, or null. A resource may be changed through the result, under its own
/// lock; a variant only while the tensor is_writable().
template <class T>
T* object_if(const Tensor& tensor) {
  if (tensor.dtype() != T::dtype) return nullptr;
  const detail::Shared& held = *TensorAccess::owner(tensor);
  return typeid(held) == typeid(T) ? const_cast<T*>(static_cast<const T*>(&held)) : nullptr;
}

[[noreturn]] void reject_object(const Tensor& tensor, const char* wanted);

/// Likewise, but throws Error if the tensor holds something else.
template <class T>
T& object_of(const Tensor& tensor) {
  T* object = object_if<T>(tensor);
  if (object == nullptr) reject_object(tensor, T::kind);
  return *object;
}

/// True of every number and bool but a complex128.
constexpr bool fits_word(DType dtype) {
  return is_plain(dtype) && size_of(dtype) <= sizeof(std::uint64_t);
}

template <class T>
concept FitsWord = fits_word(dtype_of<T>);

/// Converts between a scalar and the word that a ScalarFunction takes or returns.
template <FitsWord T>
T from_word(std::uint64_t word) {
  T value;
  std::memcpy(static_cast<void*>(&value), &word, sizeof value);
  return value;
}

template <FitsWord T>
std::uint64_t to_word(T value) {
  std::uint64_t word = 0;
  std::memcpy(&word, &value, sizeof value);
  return word;
}

}  // namespace sluice

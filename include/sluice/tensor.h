#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sluice/dtype.h>
#include <sluice/shape.h>

namespace sluice {

/// Names in this namespace are not part of the API, and may change in any release.
namespace detail {

/// The reference-counted base class of buffers, lists and variables. The count starts at 1.
class Shared {
 public:
  Shared() = default;
  Shared(const Shared&) = delete;
  Shared& operator=(const Shared&) = delete;
  virtual ~Shared() = default;

  bool has_one_owner() const { return owners_.load(std::memory_order_acquire) == 1; }
  void retain() const { owners_.fetch_add(1, std::memory_order_relaxed); }
  void release() const noexcept;

 private:
  mutable std::atomic<std::int64_t> owners_ = 1;
};

struct TensorAccess;

}  // namespace detail

/// A dense array of elements of one type, in row-major order.
///
/// A tensor has value semantics: copies share a buffer, which is copied on write. Copies may be
/// used from different threads. Up to 16 bytes of numbers are stored inside the Tensor object, so a
/// span of its elements is valid only until the tensor is moved or destroyed.
class Tensor {
 public:
  /// No tensor at all: has_value() is false.
  Tensor() = default;
  /// A scalar.
  template <PlainElement T>
  Tensor(T value) : dtype_(dtype_of<T>) {
    *reinterpret_cast<T*>(storage_.local.data()) = value;
  }

  /// Copies elements, which must be as many as the shape holds.
  template <Element T>
  static Tensor of(Shape shape, const std::vector<T>& elements) {
    Tensor result = zeros(dtype_of<T>, std::move(shape));
    result.expect_size(elements.size());
    T* next = result.mutable_values<T>().data();
    for (const T& element : elements) *next++ = element;
    return result;
  }
  /// Copies elements into a tensor with one axis.
  template <Element T>
  static Tensor of(const std::vector<T>& elements) {
    return of({static_cast<std::int64_t>(elements.size())}, elements);
  }
  template <Element T>
  static Tensor of(std::initializer_list<T> elements) {
    return of(std::vector<T>(elements));
  }
  /// Zeros, falses or empty strings.
  static Tensor zeros(DType dtype, Shape shape);
  /// A view of the caller's memory, which must outlive the tensor and its copies. Sluice never
  /// writes that memory, and keeps no view of it once a run has returned.
  template <PlainElement T>
  static Tensor borrow(Shape shape, std::span<const T> elements) {
    return borrow(dtype_of<T>, std::move(shape), elements.data(), elements.size());
  }
  /// Likewise, for `count` aligned elements of any type that is_plain().
  static Tensor borrow(DType dtype, Shape shape, const void* data, std::size_t count);

  Tensor(const Tensor& other)
      : shape_(other.shape_),
        dtype_(other.dtype_),
        is_local_(other.is_local_),
        owner_(other.owner_),
        storage_(other.storage_) {
    if (owner_ != nullptr) owner_->retain();
  }
  Tensor(Tensor&& other) noexcept { take(other); }
  Tensor& operator=(const Tensor& other) { return *this = Tensor(other); }
  Tensor& operator=(Tensor&& other) noexcept {
    if (this == &other) return *this;
    const detail::Shared* former = owner_;
    take(other);
    if (former != nullptr) former->release();
    return *this;
  }
  ~Tensor() {
    if (owner_ != nullptr) owner_->release();
  }

  bool has_value() const { return dtype_ != DType::unknown; }
  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  int rank() const { return shape_.rank(); }
  /// The number of elements.
  std::int64_t size() const {
    std::int64_t count = 1;
    for (const std::int64_t size : shape_) count *= size;
    return count;
  }

  /// The elements. Throws Error if T is not their type.
  template <Element T>
  std::span<const T> values() const {
    if (dtype_ != dtype_of<T>) reject_type(dtype_of<T>);
    return {static_cast<const T*>(data()), static_cast<std::size_t>(size())};
  }
  /// The elements, for writing. They are copied first if they are shared or borrowed.
  template <Element T>
  std::span<T> mutable_values() {
    if (dtype_ != dtype_of<T>) reject_type(dtype_of<T>);
    return {static_cast<T*>(mutable_data()), static_cast<std::size_t>(size())};
  }
  /// The only element. Throws Error if there is not just one, or if T is not its type.
  template <Element T>
  T item() const {
    expect_size(1);
    return values<T>()[0];
  }
  /// The first element's address, whatever its type.
  const void* data() const { return is_local_ ? storage_.local.data() : storage_.remote; }
  void* mutable_data() {
    if (!is_writable()) unshare();
    return is_local_ ? storage_.local.data() : storage_.remote;
  }
  /// Tells whether the elements can be written without copying them first.
  bool is_writable() const { return is_local_ || (owner_ != nullptr && owner_->has_one_owner()); }

  /// The same elements, not copied, in another shape of equal size.
  [[nodiscard]] Tensor reshaped(Shape shape) const;
  /// The elements from `first` on, not copied, as many as the shape holds.
  [[nodiscard]] Tensor view(std::int64_t first, Shape shape) const;
  /// This tensor, or a copy of it if its memory is borrowed.
  [[nodiscard]] Tensor owned() const;
  /// The same numbers in another type. Floats are rounded; an integer that does not fit, a
  /// fraction where an integer is wanted, or a complex number where a real one is, is an Error.
  [[nodiscard]] Tensor converted(DType dtype) const;

 private:
  friend struct detail::TensorAccess;
  static constexpr std::size_t local_bytes = 16;

  [[noreturn]] void reject_type(DType wanted) const;
  void expect_size(std::size_t count) const;
  void unshare();
  void take(Tensor& other) noexcept {
    shape_ = std::move(other.shape_);
    dtype_ = std::exchange(other.dtype_, DType::unknown);
    is_local_ = std::exchange(other.is_local_, true);
    owner_ = std::exchange(other.owner_, nullptr);
    storage_ = other.storage_;
  }

  [[no_unique_address]] Shape shape_;  // Its padding holds the next two, for 64 bytes in all.
  DType dtype_ = DType::unknown;
  bool is_local_ = true;
  const detail::Shared* owner_ = nullptr;  // Null if the elements are local or borrowed.
  union {
    std::array<std::byte, local_bytes> local;
    void* remote;
  } storage_{};
};

/// Tells whether two tensors have the same type, shape and bits.
bool identical(const Tensor& a, const Tensor& b);

/// Gives the elements as nested lists, "[[1, 2.5]]". Floats have the fewest digits that read back
/// exactly. If there are more than `limit` elements, the middle of each long axis is left out.
std::string to_string(const Tensor& tensor, std::int64_t limit = 1000);
/// Gives the type and shape: "float32[2, 3]".
std::string describe(const Tensor& tensor);
std::ostream& operator<<(std::ostream& out, const Tensor& tensor);
std::ostream& operator<<(std::ostream& out, const Shape& shape);
std::ostream& operator<<(std::ostream& out, const PartialShape& shape);
std::ostream& operator<<(std::ostream& out, DType dtype);

}  // namespace sluice

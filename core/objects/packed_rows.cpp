#include "core/objects/packed_rows.h"

#include <algorithm>
#include <cstring>

#include "core/objects/optional.h"
#include "core/values/tensor_buffer.h"

namespace sluice {
namespace {

/// What is inside all the filled optionals of one component around a value, and their number.
std::pair<const Tensor*, int> unwrap(const Tensor& value) {
  const Tensor* inner = &value;
  for (int filled = 0;; ++filled) {
    const Optional* const optional = object_if<Optional>(*inner);
    if (optional == nullptr || optional->components().size() != 1) return {inner, filled};
    inner = optional->components().data();
  }
}

/// At -O2, GCC does not vectorise std::fill_n.
void fill(PackedRows::Mark* first, std::int64_t count, PackedRows::Mark mark) {
#pragma omp simd
  for (std::int64_t i = 0; i < count; ++i) first[i] = mark;
}

}  // namespace

std::optional<RowType> RowType::of(const Tensor& element) {
  const auto [inner, filled] = unwrap(element);
  if (is_plain(inner->dtype())) return RowType{inner->dtype(), inner->shape(), filled};
  const Optional* const none = object_if<Optional>(*inner);
  if (none == nullptr || none->has_value()) return std::nullopt;
  return RowType{.optionals = filled + 1};
}

std::int64_t RowType::bytes() const {
  return has_payload() ? shape.element_count() * static_cast<std::int64_t>(size_of(dtype)) : 0;
}

std::optional<RowType> unify(const RowType& a, const RowType& b) {
  if (a == b) return a;
  if (!b.has_payload() && a.optionals >= b.optionals) return a;
  if (!a.has_payload() && b.optionals >= a.optionals) return b;
  return std::nullopt;
}

PackedRows::PackedRows(Tensor stacked, MemoryBudget* budget)
    : type_{stacked.dtype(), Shape(std::span(stacked.shape().begin() + 1, stacked.shape().end()))},
      elements_(std::move(stacked)),
      size_(elements_.shape()[0]),
      room_(size_) {
  compact(elements_, budget);
}

const PackedRows::Mark* PackedRows::marks() const {
  return marks_.has_value() ? static_cast<const Mark*>(marks_.data()) : nullptr;
}

std::int64_t PackedRows::count_set() const {
  if (!marks_.has_value()) return size_;
  const Mark* const first = marks();
  const auto size = static_cast<std::int32_t>(size_);
  std::int32_t count = 0;
#pragma omp simd reduction(+ : count)
  for (std::int32_t i = 0; i < size; ++i) count += (first[i] & ~was_read) != unset ? 1 : 0;
  return count;
}

bool PackedRows::are_all_marked(Mark wanted) const {
  if (!marks_.has_value()) return wanted == set;
  const Mark* const first = marks();
  Mark differences = 0;
#pragma omp simd reduction(| : differences)
  for (std::int64_t i = 0; i < size_; ++i) differences |= first[i] ^ wanted;
  return differences == 0;
}

std::int64_t PackedRows::first_set() const {
  std::int64_t index = 0;
  while (index < size_ && !is_set(index)) ++index;
  return index;
}

Tensor PackedRows::at(std::int64_t index) const {
  if (!is_set(index)) return {};
  int filled = (mark(index) & ~was_read) - set;
  Tensor element = filled == type_.optionals && type_.has_payload()
                       ? elements_.view(index * type_.shape.element_count(), type_.shape)
                       : make_object<Optional>(nullptr);
  for (; filled > 0; --filled) {
    element = make_object<Optional>(nullptr, Optional::Components{std::move(element)});
  }
  return element;
}

std::optional<Tensor> PackedRows::stacked() const {
  if (!type_.has_payload() || type_.optionals > 0 || count_set() < size_) return std::nullopt;
  Shape shape = {size_};
  for (const std::int64_t size : type_.shape) shape.push_back(size);
  return elements_.view(0, std::move(shape));
}

std::optional<Tensor> PackedRows::common_value() const {
  if (size_ == 0 || !stacked()) return std::nullopt;
  const auto* first = static_cast<const std::byte*>(elements());
  const bool repeats = std::memcmp(first, first + type_.bytes(), (size_ - 1) * type_.bytes()) == 0;
  return repeats ? std::optional(copy_of_elements(at(0), nullptr)) : std::nullopt;
}

bool PackedRows::needs_new_elements(const RowType& type, std::int64_t room, Access access) const {
  return type.has_payload() && (room > room_ || !elements_.has_value() ||
                                (access.writes_elements && !elements_.is_writable()));
}

bool PackedRows::needs_new_marks(std::int64_t room, Access access) const {
  return access.keeps_marks &&
         (!marks_.has_value() || room > room_ || (access.writes_marks && !marks_.is_writable()));
}

std::int64_t PackedRows::bytes_to_reserve(const RowType& type, std::int64_t room,
                                          Access access) const {
  const std::int64_t each = (needs_new_elements(type, room, access) ? type.bytes() : 0) +
                            (needs_new_marks(room, access) ? std::int64_t{sizeof(Mark)} : 0);
  return std::max(room, room_) * each;
}

void PackedRows::reserve(const RowType& type, std::int64_t room, Access access,
                         MemoryBudget* budget) {
  const std::int64_t new_room = std::max(room, room_);
  Tensor elements;
  if (needs_new_elements(type, room, access)) {
    elements = allocate_tensor(type.dtype, {new_room, type.shape.element_count()}, budget);
    if (elements_.has_value()) {
      std::memcpy(elements.mutable_data(), elements_.data(), size_ * type.bytes());
    }
  }
  if (needs_new_marks(room, access)) {
    Tensor marks = allocate_tensor(dtype_of<Mark>, {new_room}, budget);
    Mark* const first = marks.mutable_values<Mark>().data();
    marks_.has_value() ? void(std::copy_n(this->marks(), size_, first)) : fill(first, size_, set);
    fill(first + size_, new_room - size_, unset);
    marks_ = std::move(marks);
  }
  if (elements.has_value()) elements_ = std::move(elements);
  if (!access.keeps_marks) marks_ = {};
  type_ = type;
  room_ = new_room;
}

void PackedRows::extend(std::int64_t size) {
  if (size > size_ && marks_.has_value()) set_marks(size_, size, unset);
  size_ = size;
}

void PackedRows::put(std::int64_t index, const Tensor& element) {
  const auto [inner, filled] = unwrap(element);
  if (is_plain(inner->dtype())) {
    std::memcpy(static_cast<std::byte*>(elements_.mutable_data()) + index * type_.bytes(),
                inner->data(), type_.bytes());
  }
  if (marks_.has_value()) set_marks(index, index + 1, set + filled);
}

void PackedRows::set_marks(std::int64_t first, std::int64_t last, Mark mark) {
  fill(static_cast<Mark*>(marks_.mutable_data()) + first, last - first, mark);
}

Sequence* Sequence::in(const Tensor& tensor) {
  const Object* const object = object_in(tensor);
  return object != nullptr ? const_cast<Sequence*>(object->as_sequence()) : nullptr;
}

}  // namespace sluice

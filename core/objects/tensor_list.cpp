#include "core/objects/tensor_list.h"

#include "core/support/errors.h"

namespace sluice {

TensorList& TensorList::edit(Tensor& list) {
  auto& original = object_of<TensorList>(list);
  if (list.is_writable()) return original;
  Tensor result = make_object<TensorList>(original.home_, original.element_dtype_,
                                          original.element_shape_, original.capacity_);
  auto& copy = object_of<TensorList>(result);
  copy.inherit(original);
  copy.size_ = original.size_;
  copy.elements_ = original.elements_;
  copy.rows_ = original.rows_;
  copy.loose_count_ = original.loose_count_;
  copy.first_set_row_ = original.first_set_row_;
  list = std::move(result);
  return copy;
}

std::string TensorList::describe() const {
  return fmt::format("list of {} {}{}", size_, element_dtype_, element_shape_);
}

Tensor TensorList::at(std::int64_t index) const {
  expect_index(index);
  if (const Tensor* element = elements_.find(index)) return *element;
  return index < rows_.size() ? rows_.at(index) : Tensor();
}

void TensorList::for_each(const TensorTrie::Visit& visit) const {
  std::int64_t next = first_set_row_;
  const auto visit_rows_before = [&](std::int64_t end) {
    for (; next < std::min(end, rows_.size()); ++next) {
      if (rows_.is_set(next)) visit(next, rows_.at(next));
    }
  };
  elements_.for_each([&](std::int64_t index, const Tensor& element) {
    visit_rows_before(index);
    visit(index, element);
    next = index + 1;
  });
  visit_rows_before(size_);
}

const Shape* TensorList::common_shape() const {
  const Shape* const loose = elements_.common_shape();
  if (first_set_row_ >= rows_.size() || element_dtype_ == DType::variant) return loose;
  const bool agree = elements_.is_empty() || (loose != nullptr && *loose == rows_.type().shape);
  return agree ? &rows_.type().shape : nullptr;
}

std::optional<Tensor> TensorList::stacked() const {
  return elements_.is_empty() && rows_.size() == size_ ? rows_.stacked() : std::nullopt;
}

bool TensorList::take_rows(const Tensor& stacked, MemoryBudget* budget) {
  if (!is_plain(element_dtype_) || stacked.dtype() != element_dtype_ || stacked.size() == 0 ||
      stacked.rank() == 0 || stacked.shape()[0] > max_size || !elements_.is_empty() ||
      first_set_row_ < rows_.size()) {
    return false;
  }
  PackedRows rows(stacked, budget);
  if (!element_shape_.is_compatible_with(rows.type().shape)) return false;
  rows_ = std::move(rows);
  first_set_row_ = 0;
  size_ = std::max(size_, rows_.size());
  return true;
}

void TensorList::set(std::int64_t index, Tensor element, MemoryBudget* budget, Compact compacts) {
  expect_index(index);
  if (element.dtype() != element_dtype_ || !element_shape_.is_compatible_with(element.shape())) {
    throw error("{} does not fit a list of {}{}", sluice::describe(element), element_dtype_,
                element_shape_);
  }
  admit(element);
  elements_.set(index, std::move(element), budget, compacts);
  ++loose_count_;
}

void TensorList::push(Tensor element, MemoryBudget* budget, Compact compacts) {
  if (size_ >= capacity_) {
    throw error("the list is full: it may hold {} elements", capacity_)
        .with_fix("raise its max_num_elements, or make that -1");
  }
  set(size_++, std::move(element), budget, compacts);
}

Tensor TensorList::pop(MemoryBudget* budget) {
  if (size_ == 0) throw Error("the list is empty, so nothing can be popped");
  Tensor element = elements_.take(--size_, budget);
  if (!element.has_value() && size_ < rows_.size()) element = rows_.at(size_);
  truncate_rows();
  return element;
}

void TensorList::resize(std::int64_t size, MemoryBudget* budget) {
  if (size < 0 || size > max_size) {
    throw error("a list's length must be in [0, {}], but is {}", max_size, size);
  }
  if (size < size_) elements_.truncate(size, budget);
  size_ = size;
  truncate_rows();
}

void TensorList::clear() {
  elements_ = {};
  rows_ = {};
  size_ = loose_count_ = first_set_row_ = 0;
}

void TensorList::add(Tensor addend, const TensorTrie::Combine& add, MemoryBudget* budget) {
  TensorList& other = edit(addend);
  if (other.size_ != size_ || other.element_dtype_ != element_dtype_ ||
      !other.element_shape_.is_compatible_with(element_shape_)) {
    throw error("a {} cannot be added to a {}", other.describe(), describe());
  }
  // Either list's elements may end up in the sum unchanged, and must fit its tighter shape.
  const PartialShape shape = refine(element_shape_, other.element_shape_);
  for (const TensorList* list : {this, &other}) {
    if (list->element_shape_ == shape) continue;
    list->for_each([&](std::int64_t index, const Tensor& element) {
      if (shape.is_compatible_with(element.shape())) return;
      throw error("element {} is {}, which does not fit the other list's shape {}", index,
                  sluice::describe(element), shape);
    });
  }
  element_shape_ = shape;
  capacity_ = max_size;
  inherit(other);
  unpack(budget);
  other.unpack(budget);
  loose_count_ = std::min(loose_count_ + other.loose_count_, size_);
  elements_.merge(std::move(other.elements_), add, budget);
}

std::optional<Sequence::Survey> TensorList::survey() const {
  std::optional<RowType> type = rows_.type();
  std::int64_t set_count = rows_.count_set();
  const auto note = [&](std::int64_t index, const Tensor& element) {
    const std::optional<RowType> own = type ? RowType::of(element) : std::nullopt;
    type = own ? unify(*type, *own) : std::nullopt;
    if (index >= rows_.size() || !rows_.is_set(index)) ++set_count;
  };
  elements_.for_each(std::cref(note));  // A reference spares std::function an allocation.
  if (!type) return std::nullopt;
  const SequenceFacts facts{.element_dtype = element_dtype_, .is_full = set_count == size_};
  return Survey{facts, *type, element_shape_, size_, capacity_};
}

PackedRows& TensorList::pack(const RowType& type, PackedRows::Access access, MemoryBudget* budget) {
  if (!elements_.is_empty() || rows_.size() < size_) access = {access.keeps_marks};
  rows_.reserve(type, size_, access, budget);
  rows_.extend(size_);
  elements_.for_each([&](std::int64_t index, const Tensor& element) { rows_.put(index, element); });
  elements_ = {};
  loose_count_ = 0;
  rows_changed();
  return rows_;
}

void TensorList::rows_changed() {
  size_ = rows_.size();
  first_set_row_ = rows_.first_set();
}

void TensorList::unpack(MemoryBudget* budget) {
  for (std::int64_t index = first_set_row_; index < rows_.size(); ++index) {
    if (!rows_.is_set(index) || elements_.find(index) != nullptr) continue;
    set(index, rows_.at(index), budget, Compact::no);
  }
  rows_ = {};
  first_set_row_ = 0;
}

void TensorList::expect_index(std::int64_t index) const {
  if (index < 0 || index >= size_) throw error("index {} is outside a {}", index, describe());
}

}  // namespace sluice

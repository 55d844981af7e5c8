#include "core/values/tensor_list.h"

#include "core/support/errors.h"

namespace sluice {

TensorList& TensorList::edit(Tensor& list) {
  auto& original = object_of<TensorList>(list);
  if (list.is_writable()) return original;
  Tensor result =
      make_object<TensorList>(original.element_dtype_, original.element_shape_, original.capacity_);
  auto& copy = object_of<TensorList>(result);
  copy.inherit(original);
  copy.size_ = original.size_;
  copy.elements_ = original.elements_;
  list = std::move(result);
  return copy;
}

std::string TensorList::describe() const {
  return fmt::format("list of {} {}{}", size_, element_dtype_, element_shape_);
}

const Tensor* TensorList::at(std::int64_t index) const {
  expect_index(index);
  return elements_.find(index);
}

void TensorList::set(std::int64_t index, Tensor element, MemoryBudget* budget, Compact compacts) {
  expect_index(index);
  if (element.dtype() != element_dtype_ || !element_shape_.is_compatible_with(element.shape())) {
    throw error("{} does not fit a list of {}{}", sluice::describe(element), element_dtype_,
                element_shape_);
  }
  admit(element);
  elements_.set(index, std::move(element), budget, compacts);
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
  return elements_.take(--size_, budget);
}

void TensorList::resize(std::int64_t size, MemoryBudget* budget) {
  if (size < 0 || size > max_size) {
    throw error("a list's length must be in [0, {}], but is {}", max_size, size);
  }
  if (size < size_) elements_.truncate(size, budget);
  size_ = size;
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
  elements_.merge(std::move(other.elements_), add, budget);
}

void TensorList::expect_index(std::int64_t index) const {
  if (index < 0 || index >= size_) throw error("index {} is outside a {}", index, describe());
}

}  // namespace sluice

#include "kernels/state/tensor_array.h"

#include <algorithm>

#include "core/objects/tensor_list.h"
#include "core/ops/run_context.h"
#include "core/support/errors.h"
#include "kernels/math/arithmetic.h"
#include "kernels/state/rows.h"
#include "kernels/support/copying.h"
#include "kernels/support/shapes.h"

namespace sluice {

std::string TensorArray::describe() const {
  const std::scoped_lock lock(mutex_);
  return fmt::format("TensorArray of {} {}{}", size_, options_.element_dtype,
                     options_.element_shape);
}

std::int64_t TensorArray::size() const {
  const auto lock = lock_open();
  return size_;
}

bool TensorArray::grows() const {
  const auto lock = lock_open();
  return options_.grows;
}

PartialShape TensorArray::refine_shape(DType wanted, const PartialShape& shape) {
  const auto lock = lock_open();
  expect_dtype(wanted);
  return options_.element_shape = refine(options_.element_shape, shape);
}

void TensorArray::write(KernelCall& call, std::int64_t index, Tensor value) {
  value = kept_in(HandleKind::tensor_array, std::move(value));
  const auto lock = lock_open();
  expect_dtype(value.dtype());
  if (!options_.element_shape.is_compatible_with(value.shape())) {
    throw error("{} does not have the array's element shape {}", sluice::describe(value),
                options_.element_shape);
  }
  if (write_packed(index, value)) return;
  unpack(call);
  if (options_.grows && index < TensorList::max_size) size_ = std::max(size_, index + 1);
  Element& element = element_at(call, index);
  if (element.was_read) throw error("element {} cannot be written after it has been read", index);
  if (element.shape.has_rank() && !options_.is_gradient) {
    throw error("element {} has been written already", index);
  }
  if (!element.shape.is_compatible_with(value.shape())) {
    throw error("{} cannot be added to element {}, which has the shape {}", sluice::describe(value),
                index, element.shape);
  }
  element.shape = value.shape();
  if (options_.has_identical_shapes) options_.element_shape = element.shape;
  element.value = element.value.has_value()
                      ? add_tensors(call, std::move(element.value), std::move(value))
                      : std::move(value);
}

Tensor TensorArray::read(const KernelCall& call, std::int64_t index, DType wanted) {
  const auto lock = lock_open();
  expect_dtype(wanted);
  if (is_packed(index) &&
      (options_.clears_after_read ? rows_.mark(index) == PackedRows::set : rows_.is_set(index))) {
    mark_as_read(call, index, index + 1);
    return rows_.at(index);
  }
  unpack(call);
  Element& element = element_at(call, index);
  if (std::exchange(element.was_read, true) && options_.clears_after_read) {
    throw error("element {} was cleared when it was first read", index)
        .with_fix("set clear_after_read to false");
  }
  if (!element.value.has_value()) {
    const PartialShape& shape = element.shape.has_rank() ? element.shape : options_.element_shape;
    return allocate_zeros(call, wanted, shape_of_unwritten(shape));
  }
  if (options_.clears_after_read) return std::move(element.value);
  return element.value;
}

bool TensorArray::write_all(const KernelCall& call, const Tensor& rows) {
  const auto lock = lock_open();
  if (!elements_.empty() || rows_.size() > 0 || !is_plain(rows.dtype()) ||
      rows.dtype() != options_.element_dtype || rows.size() == 0 || rows.shape()[0] != size_ ||
      !options_.element_shape.is_compatible_with(row_shape(rows.shape()))) {
    return false;
  }
  rows_ = PackedRows(rows, call.context().memory());
  rows_changed();
  return true;
}

std::optional<Tensor> TensorArray::read_all(const KernelCall& call) {
  const auto lock = lock_open();
  if (rows_.size() == 0 || !rows_.are_all_marked(PackedRows::set) ||
      !options_.element_shape.is_compatible_with(rows_.type().shape)) {
    return std::nullopt;
  }
  mark_as_read(call, 0, size_);
  return rows_.stacked();
}

Tensor TensorArray::gradient(const KernelCall& call, const std::string& source,
                             const Shape& leading) {
  const auto lock = lock_open();
  if (options_.is_gradient) throw Error("a gradient array has no gradient array of its own");
  for (const auto& [name, handle] : gradients_) {
    if (name == source) return handle;
  }
  const auto behind_leading = [&](const PartialShape& shape) {
    return shape.has_rank() ? join_shapes(leading, shape.sizes()) : shape;
  };
  const std::optional<Survey> found = survey();
  const bool is_uniform = found && found->type.has_payload() && count_written() == size_;
  if (!is_uniform) unpack(call);
  options_.grows = false;
  const PartialShape element_shape = is_uniform ? found->type.shape : options_.element_shape;
  Tensor handle =
      make_object<TensorArray>(call.context().memory(),
                               Options{.element_dtype = options_.element_dtype,
                                       .element_shape = behind_leading(element_shape),
                                       .has_identical_shapes = options_.has_identical_shapes,
                                       .is_gradient = true},
                               size_);
  auto& twin = object_of<TensorArray>(handle);
  twin.has_shapes_of_twins_ = !element_shape.is_complete() && !elements_.empty();
  for (std::int64_t i = std::ssize(elements_) - 1; i >= 0 && twin.has_shapes_of_twins_; --i) {
    twin.element_at(call, i).shape = behind_leading(elements_[i].shape);
  }
  gradients_.emplace_back(source, handle);
  return handle;
}

void TensorArray::close() {
  const std::scoped_lock lock(mutex_);
  is_closed_ = true;
  elements_ = std::vector<Element>();
  charge_.reset();
  rows_ = {};
}

// Packing.

std::optional<Sequence::Survey> TensorArray::survey() const {
  if (is_closed_ || !is_plain(options_.element_dtype) || has_shapes_of_twins_) return std::nullopt;
  std::optional<RowType> type = rows_.type();
  for (const Element& element : elements_) {
    if (type && element.shape.has_rank())
      type = unify(*type, {options_.element_dtype, element.shape.sizes()});
  }
  if (!type) return std::nullopt;
  // A write past the end would leave a gap.
  const bool stays_full = count_written() == size_ && !options_.grows;
  const SequenceFacts facts{
      SequenceFacts::Kind::array, options_.element_dtype, stays_full, options_.grows,
      options_.clears_after_read, options_.is_gradient};
  return Survey{facts, *type, options_.element_shape, size_,
                options_.grows ? TensorList::max_size : size_};
}

std::int64_t TensorArray::count_written() const {
  const auto is_written = [](const Element& element) { return element.shape.has_rank(); };
  return rows_.count_set() + std::ranges::count_if(elements_, is_written);
}

PackedRows& TensorArray::pack(const RowType& type, PackedRows::Access access,
                              MemoryBudget* budget) {
  const bool writes = access.writes_elements || rows_.size() < size_;
  rows_.reserve(type, size_, {.writes_elements = writes}, budget);
  rows_.extend(size_);
  for (std::int64_t index = 0; index < std::ssize(elements_); ++index) {
    const Element& element = elements_[index];
    if (element.value.has_value()) rows_.put(index, element.value);
    rows_.set_marks(index, index + 1,
                    (element.shape.has_rank() ? PackedRows::set : PackedRows::unset) |
                        (element.was_read ? PackedRows::was_read : 0));
  }
  elements_ = std::vector<Element>();
  charge_.reset();
  return rows_;
}

void TensorArray::rows_changed() {
  size_ = rows_.size();
  if (options_.has_identical_shapes && !options_.element_shape.is_complete() &&
      rows_.first_set() < size_) {
    options_.element_shape = rows_.type().shape;
  }
}

bool TensorArray::write_packed(std::int64_t index, const Tensor& value) {
  const RowType& type = rows_.type();
  if (!is_packed(index) || rows_.mark(index) != PackedRows::unset || RowType::of(value) != type ||
      rows_.bytes_to_reserve(type, size_, {}) > 0) {
    return false;
  }
  rows_.put(index, value);
  if (options_.has_identical_shapes) options_.element_shape = type.shape;
  return true;
}

void TensorArray::mark_as_read(const KernelCall& call, std::int64_t first, std::int64_t last) {
  rows_.reserve(rows_.type(), size_, {.writes_elements = false}, call.context().memory());
  rows_.set_marks(first, last, PackedRows::set | PackedRows::was_read);
}

void TensorArray::unpack(const KernelCall& call) {
  for (std::int64_t index = rows_.size() - 1; index >= 0; --index) {
    if (rows_.mark(index) == PackedRows::unset) continue;
    Element& element = element_at(call, index);
    element.was_read = (rows_.mark(index) & PackedRows::was_read) != 0;
    if (rows_.is_set(index)) element.shape = rows_.type().shape;
    if (!element.was_read || !options_.clears_after_read) element.value = rows_.at(index);
  }
  if (rows_.room() > 0) rows_ = {};
}

std::unique_lock<std::mutex> TensorArray::lock_open() const {
  std::unique_lock lock(mutex_);
  if (is_closed_) throw Error("the TensorArray has been closed");
  return lock;
}

void TensorArray::expect_dtype(DType wanted) const {
  if (wanted == options_.element_dtype) return;
  throw error("the TensorArray holds {}, not {}", options_.element_dtype, wanted);
}

TensorArray::Element& TensorArray::element_at(const KernelCall& call, std::int64_t index) {
  if (index < 0 || index >= size_) {
    throw error("index {} is outside a TensorArray of size {}", index, size_)
        .with_fix("make the array larger, or set dynamic_size to let writes grow it");
  }
  const auto needed = static_cast<std::size_t>(index) + 1;
  if (needed > elements_.capacity()) {
    const std::size_t capacity = std::max(needed, 2 * elements_.capacity());
    Charge larger(call.context().memory(), capacity * sizeof(Element));
    elements_.reserve(capacity);
    charge_.emplace(std::move(larger));
  }
  if (needed > elements_.size()) elements_.resize(needed);
  return elements_[index];
}

}  // namespace sluice

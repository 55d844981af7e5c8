#include "core/values/tensor_buffer.h"

#include <algorithm>
#include <cstring>

#include <sluice/error.h>

#include "core/values/dispatch.h"

namespace sluice {
namespace {

/// Short text lives in the std::string itself.
std::size_t heap_bytes_for(std::string_view text) {
  return text.size() > std::string().capacity() ? text.size() + 1 : 0;
}

bool is_small_view(const Tensor& value, const MemoryBudget* budget) {
  const TensorBuffer* buffer = TensorBuffer::of(value);
  return buffer != nullptr && budget != nullptr && buffer->is_charged_to(budget) &&
         2 * static_cast<std::size_t>(value.size()) < buffer->element_count();
}

}  // namespace

StringBuffer& StringBuffer::of_writable(Tensor& tensor) {
  if (tensor.dtype() != DType::string) reject_dtype(tensor.dtype());
  return const_cast<StringBuffer&>(static_cast<const StringBuffer&>(*TensorBuffer::of(tensor)));
}

void StringBuffer::assign(std::string& element, std::string_view text) {
  const std::size_t added = heap_bytes_for(text);
  if (added != 0 || heap_bytes_for(element) != 0) {
    const std::scoped_lock lock(mutex_);
    reserve_bytes(added);
    reserved_bytes_ -= added;
    // Text that was written through Tensor::mutable_values() was never charged.
    const std::size_t freed = std::min(heap_bytes_for(element), text_bytes_);
    charge_.shrink(freed);
    text_bytes_ = text_bytes_ - freed + added;
  }
  std::string(text).swap(element);  // An assignment would keep the old capacity.
}

void StringBuffer::reserve(std::span<const std::string> texts) {
  std::size_t bytes = 0;
  for (const std::string& text : texts) bytes += heap_bytes_for(text);
  const std::scoped_lock lock(mutex_);
  reserve_bytes(bytes);
}

void StringBuffer::reserve_bytes(std::size_t bytes) {
  if (bytes <= reserved_bytes_) return;
  charge_.grow(bytes - reserved_bytes_);
  reserved_bytes_ = bytes;
}

Tensor copy_of_elements(const Tensor& tensor, MemoryBudget* budget) {
  Tensor copy = allocate_tensor(tensor.dtype(), tensor.shape(), budget);
  if (is_plain(tensor.dtype())) {
    std::memcpy(copy.mutable_data(), tensor.data(), tensor.size() * size_of(tensor.dtype()));
    return copy;
  }
  StringBuffer& buffer = StringBuffer::of_writable(copy);
  std::string* next = copy.mutable_values<std::string>().data();
  for (const std::string& text : tensor.values<std::string>()) buffer.assign(*next++, text);
  return copy;
}

void compact(Tensor& value, MemoryBudget* budget) {
  if (!TensorAccess::is_borrowed(value) && !is_small_view(value, budget)) return;
  try {
    value = copy_of_elements(value, budget);
  } catch (const Error&) {
    value = value.owned();  // There is no room. A view needs no copy, and a feed is not counted.
  }
}

}  // namespace sluice

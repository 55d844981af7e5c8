#pragma once

/// Tensors from what a kernel has worked out in containers of its own.

#include <algorithm>
#include <cstdint>
#include <ranges>
#include <span>
#include <string>
#include <string_view>

#include <sluice/registry.h>

#include "core/values/tensor_buffer.h"

namespace sluice {

/// Makes a tensor of strings, in order. Their text counts towards the memory limit.
class StringWriter {
 public:
  StringWriter(const KernelCall& call, Shape shape)
      : result_(call.allocate(DType::string, std::move(shape))),
        buffer_(StringBuffer::of_writable(result_)),
        next_(result_.mutable_values<std::string>().data()) {}

  void add(std::string_view text) { buffer_.assign(*next_++, text); }
  Tensor finish() && { return std::move(result_); }

 private:
  Tensor result_;
  StringBuffer& buffer_;
  std::string* next_;
};

/// Copies numbers, or anything that converts to a string_view, into a shape that holds as many.
template <class Range>
Tensor tensor_of(const KernelCall& call, Shape shape, const Range& elements) {
  using T = std::ranges::range_value_t<Range>;
  if constexpr (std::is_convertible_v<T, std::string_view>) {
    StringWriter strings(call, std::move(shape));
    for (const std::string_view text : elements) strings.add(text);
    return std::move(strings).finish();
  } else {
    Tensor result = call.allocate(dtype_of<T>, std::move(shape));
    std::copy(elements.begin(), elements.end(), result.mutable_values<T>().begin());
    return result;
  }
}

template <class Range>
Tensor vector_of(const KernelCall& call, const Range& elements) {
  return tensor_of(call, {elements.end() - elements.begin()}, elements);
}

/// A tensor of the input's shape, of function(element) for each of its elements, which are Ts.
template <class T, class F>
Tensor map_elements(const KernelCall& call, const Tensor& input, F function) {
  using Result = std::invoke_result_t<F, const T&>;
  if constexpr (std::is_convertible_v<Result, std::string_view>) {
    StringWriter strings(call, input.shape());
    for (const T& element : input.values<T>()) strings.add(function(element));
    return std::move(strings).finish();
  } else {
    Tensor result = call.allocate(dtype_of<Result>, input.shape());
    std::ranges::transform(input.values<T>(), result.mutable_values<Result>().begin(), function);
    return result;
  }
}

}  // namespace sluice

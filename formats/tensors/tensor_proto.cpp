/// Types, shapes and tensors, to and from their messages.

#include <algorithm>

#include <sluice/complex.h>

#include "core/support/errors.h"
#include "core/values/dispatch.h"
#include "core/values/storage.h"
#include "formats/io/packing.h"
#include "formats/tensors/attr_proto.h"

namespace sluice {
namespace {

/// Calls visit(list) with the field that lists elements of a type. Narrow integers share one.
template <class F>
void visit_list(const proto::Tensor& message, DType dtype, F visit) {
  switch (dtype) {
    case DType::float32:
      return visit(message.float_val());
    case DType::float64:
      return visit(message.double_val());
    case DType::int64:
      return visit(message.int64_val());
    case DType::uint32:
      return visit(message.uint32_val());
    case DType::uint64:
      return visit(message.uint64_val());
    case DType::boolean:
      return visit(message.bool_val());
    default:
      return visit(message.int_val());
  }
}

void add_element(proto::Tensor& message, float value) { message.add_float_val(value); }
void add_element(proto::Tensor& message, double value) { message.add_double_val(value); }
void add_element(proto::Tensor& message, std::int32_t value) { message.add_int_val(value); }
void add_element(proto::Tensor& message, std::int64_t value) { message.add_int64_val(value); }
void add_element(proto::Tensor& message, std::uint32_t value) { message.add_uint32_val(value); }
void add_element(proto::Tensor& message, std::uint64_t value) { message.add_uint64_val(value); }
void add_element(proto::Tensor& message, bool value) { message.add_bool_val(value); }

/// A short list repeats its last element, an empty one means zeros, and a long one is cut.
template <class List, class T>
void fill_from_list(const List& list, std::span<T> elements) {
  const std::size_t count = std::min<std::size_t>(list.size(), elements.size());
  std::copy_n(list.begin(), count, elements.begin());
  const T last = count == 0 ? T() : elements[count - 1];
  std::fill(elements.begin() + count, elements.end(), last);
}

template <class T>
void read_listed_complex(const google::protobuf::RepeatedField<T>& parts, Tensor& tensor) {
  std::vector<std::complex<T>> list;
  for (int i = 0; i + 1 < parts.size(); i += 2) list.emplace_back(parts[i], parts[i + 1]);
  fill_from_list(list, tensor.mutable_values<std::complex<T>>());
}

/// A half or a quantised number is listed as the integer with its bits.
template <class Bits>
void read_listed_bits(const google::protobuf::RepeatedField<std::int32_t>& list, Tensor& tensor) {
  fill_from_list(list, std::span(static_cast<Bits*>(tensor.mutable_data()), tensor.size()));
}

void read_listed_numbers(const proto::Tensor& message, Tensor& tensor) {
  const DType dtype = tensor.dtype();
  if (dtype == DType::complex64) return read_listed_complex(message.scomplex_val(), tensor);
  if (dtype == DType::complex128) return read_listed_complex(message.dcomplex_val(), tensor);
  if (Halves::contains(dtype)) return read_listed_bits<std::uint16_t>(message.half_val(), tensor);
  visit_list(message, tensor.dtype(), [&]<class T>(const google::protobuf::RepeatedField<T>& list) {
    if (tensor.dtype() == dtype_of<T>) return fill_from_list(list, tensor.mutable_values<T>());
    if constexpr (std::is_same_v<T, std::int32_t>) {
      const DType bits = as_integers(tensor).dtype();
      dispatch<Integers>(bits, [&]<class Bits>() { read_listed_bits<Bits>(list, tensor); });
    }
  });
}

/// Packed strings are all their lengths, as varints, and then all their text.
std::vector<std::string_view> unpack_strings(std::string_view content, const Shape& shape) try {
  Unpacker unpacker(content);
  std::vector<std::uint64_t> lengths;
  for (std::int64_t i = shape.element_count(); i > 0; --i)
    lengths.push_back(unpacker.take_varint());
  std::vector<std::string_view> strings =
      map_to_vector(lengths, [&](std::uint64_t length) { return unpacker.take(length); });
  if (!unpacker.rest().empty()) throw Error("it goes on after the last string");
  return strings;
} catch (const Error& failure) {
  throw failure
      .with_problem(
          fmt::format("a tensor of string{} has damaged content: {}", shape, failure.problem()))
      .with_fix("the file is damaged: copy or export it again");
}

/// How many elements must be listed, given that the last of them repeats.
template <class T>
std::size_t count_before_repeats(std::span<const T> elements) {
  const auto same_bits = [](const T& a, const T& b) {
    if constexpr (std::is_floating_point_v<T>) return to_word(a) == to_word(b);
    return a == b;
  };
  std::size_t count = elements.size();
  while (count > 1 && same_bits(elements[count - 2], elements[count - 1])) --count;
  return count;
}

}  // namespace

DType read_dtype(int number) {
  constexpr int first_reference = 100;
  if (number < 0 || number >= 2 * first_reference) throw error("{} is not a type's number", number);
  return static_cast<DType>(number % first_reference);
}

PartialShape read_shape(const proto::Shape& message) {
  if (message.unknown_rank()) return {};
  Shape sizes;
  for (const auto& axis : message.dim()) {
    sizes.push_back(std::max(axis.size(), PartialShape::unknown_size));
  }
  return sizes;
}

void write_shape(const PartialShape& shape, proto::Shape& message) {
  message.set_unknown_rank(!shape.has_rank());
  for (const std::int64_t size : shape.sizes()) message.add_dim()->set_size(size);
}

MemoryBudget::Owner budget_for(const LoadOptions& options) {
  return MemoryBudget::create(options.max_memory != 0 ? options.max_memory
                                                      : default_memory_limit());
}

Tensor read_content(std::string_view content, DType dtype, Shape shape, MemoryBudget& budget) {
  if (!is_plain(dtype)) reject_dtype(dtype);
  const auto count = static_cast<std::size_t>(shape.element_count());
  if (content.size() % size_of(dtype) != 0 || content.size() / size_of(dtype) != count) {
    throw error("a tensor of {}{} has {} bytes of content", dtype, shape, content.size())
        .with_fix("the file is damaged: copy or export it again");
  }
  Tensor tensor = allocate_tensor(dtype, std::move(shape), &budget);
  if (dtype == DType::boolean) {
    std::copy(content.begin(), content.end(), tensor.mutable_values<bool>().begin());
  } else {
    std::copy(content.begin(), content.end(), static_cast<char*>(tensor.mutable_data()));
  }
  return tensor;
}

Tensor read_tensor(const proto::Tensor& message, MemoryBudget& budget) {
  const DType dtype = read_dtype(message.dtype());
  const PartialShape shape = read_shape(message.tensor_shape());
  if (!shape.is_complete()) throw error("a tensor has the incomplete shape {}", shape);
  if (is_plain(dtype) && !message.tensor_content().empty()) {
    return read_content(message.tensor_content(), dtype, shape.sizes(), budget);
  }
  Tensor tensor = allocate_tensor(dtype, shape.sizes(), &budget);
  if (dtype != DType::string) {
    read_listed_numbers(message, tensor);
  } else if (!message.tensor_content().empty()) {
    const auto strings = unpack_strings(message.tensor_content(), tensor.shape());
    std::copy(strings.begin(), strings.end(), tensor.mutable_values<std::string>().begin());
  } else if (!message.string_val().empty()) {
    // The copies of a last string that repeats count towards the limit too.
    const auto repeats = std::max<std::int64_t>(tensor.size() - message.string_val_size(), 0);
    std::size_t bytes = 0;
    const bool overflows =
        __builtin_mul_overflow(repeats, message.string_val().rbegin()->size(), &bytes);
    budget.check(overflows ? SIZE_MAX : bytes);
    fill_from_list(message.string_val(), tensor.mutable_values<std::string>());
  }
  return tensor;
}

void write_tensor(const Tensor& tensor, proto::Tensor& message) {
  // A list can be read in a text file; raw content is smaller, and quicker to load.
  constexpr std::size_t longest_list = 8;
  message.set_dtype(type_number(tensor.dtype()));
  write_shape(tensor.shape(), *message.mutable_tensor_shape());
  if (tensor.dtype() == DType::string) {
    const auto strings = tensor.values<std::string>();
    for (const auto& text : strings.first(count_before_repeats(strings))) {
      message.add_string_val(text);
    }
    return;
  }
  if (!PlainTypes::contains(tensor.dtype())) {
    if (!is_plain(tensor.dtype())) reject_dtype(tensor.dtype());
    return message.set_tensor_content(tensor.data(), tensor.size() * size_of(tensor.dtype()));
  }
  dispatch<PlainTypes>(tensor.dtype(), [&]<class T>() {
    const std::span<const T> elements = tensor.values<T>();
    const std::size_t count = count_before_repeats(elements);
    if (count > longest_list) {
      message.set_tensor_content(elements.data(), elements.size_bytes());
    } else {
      for (const T element : elements.first(count)) add_element(message, element);
    }
  });
}

}  // namespace sluice

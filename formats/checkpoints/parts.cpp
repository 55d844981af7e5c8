#include "formats/checkpoints/parts.h"

#include <algorithm>
#include <functional>

#include "core/support/errors.h"
#include "core/values/storage.h"
#include "formats/io/scanner.h"

namespace sluice {
namespace {

/// Adds a number in the code by which keys sort as their numbers do: as many ones as it has bytes,
/// a zero, and then its bits, highest first; all inverted if it is negative.
void put_ordered(std::string& key, std::int64_t number) {
  const auto magnitude = static_cast<std::uint64_t>(number < 0 ? ~number : number);
  int bytes = 1;
  while (bytes < 10 && magnitude >> (7 * bytes - 1) != 0) ++bytes;
  std::string code(bytes, '\0');
  for (int i = 0; i < std::min(bytes, 8); ++i) {
    code[bytes - 1 - i] = static_cast<char>(magnitude >> 8 * i);
  }
  for (int bit = 0; bit < bytes; ++bit) code[bit / 8] |= static_cast<char>(128 >> bit % 8);
  for (const char byte : code) key += number < 0 ? static_cast<char>(~byte) : byte;
}

/// Calls visit(position in the whole, position in the part, count) for each row of a box.
void for_each_row(const Box& box,
                  const std::function<void(std::int64_t, std::int64_t, std::int64_t)>& visit) {
  const Shape shape = box.shape();
  const std::int64_t count = shape.element_count();
  const std::int64_t length = shape.rank() == 0 ? 1 : shape[shape.rank() - 1];
  for (std::int64_t first = 0; first < count; first += length) {
    std::int64_t position = 0;
    std::int64_t stride = 1;
    std::int64_t rest = first;
    for (int axis = shape.rank() - 1; axis >= 0; --axis) {
      position += (box.starts[axis] + rest % shape[axis]) * stride;
      rest /= shape[axis];
      stride *= box.whole[axis];
    }
    visit(position, first, length);
  }
}

void copy_row(const Tensor& from, std::int64_t first, std::int64_t count, Tensor& to,
              std::int64_t position) {
  if (from.dtype() == DType::string) {
    std::copy_n(from.values<std::string>().begin() + first, count,
                to.mutable_values<std::string>().begin() + position);
    return;
  }
  const std::size_t width = size_of(from.dtype());
  std::copy_n(static_cast<const char*>(from.data()) + first * width, count * width,
              static_cast<char*>(to.mutable_data()) + position * width);
}

}  // namespace

Box Box::parse(std::string_view text) {
  std::string_view rest = text;
  const auto number_before = [&](char separator) {
    const std::string_view digits = rest.substr(0, rest.find(separator));
    rest.remove_prefix(std::min(digits.size() + 1, rest.size()));
    const std::int64_t number = number_in<std::int64_t>(digits).value_or(-1);
    if (number < 0) throw error("'{}' does not describe a part of a tensor", text);
    return number;
  };
  Box box;
  while (rest.find(' ') != std::string_view::npos) box.whole.push_back(number_before(' '));
  while (!rest.empty()) {
    const bool is_whole = rest == "-" || rest.starts_with("-:");
    if (is_whole) rest.remove_prefix(std::min<std::size_t>(2, rest.size()));
    box.starts.push_back(is_whole ? 0 : number_before(','));
    box.sizes.push_back(is_whole ? -1 : number_before(':'));
  }
  return box;
}

Shape Box::shape() const {
  Shape shape;
  for (int axis = 0; axis < std::min(whole.rank(), sizes.rank()); ++axis) {
    const std::int64_t size = sizes[axis] == -1 ? whole[axis] : sizes[axis];
    if (size < 0 || size > whole[axis] || starts[axis] < 0 || starts[axis] > whole[axis] - size) {
      break;
    }
    shape.push_back(size);
  }
  if (shape.rank() != whole.rank() || shape.rank() != sizes.rank()) {
    throw error("a part of the sizes {} at {} does not lie inside {}", sizes, starts, whole);
  }
  return shape;
}

std::string Box::key_of_part(std::string_view key) const {
  std::string code(1, '\0');
  for (const char letter : key) {
    code += letter;
    if (letter == '\0' || letter == '\xff') code += static_cast<char>(~letter);
  }
  code += {'\0', '\1'};
  code +=
      sizes.rank() == 0 ? std::string{'\0'} : std::string{'\1', static_cast<char>(sizes.rank())};
  for (int axis = 0; axis < sizes.rank(); ++axis) {
    put_ordered(code, starts[axis]);
    put_ordered(code, sizes[axis]);
  }
  return code;
}

Tensor cut_part(const Tensor& tensor, const Box& box) {
  if (tensor.shape() != box.whole) {
    throw error("it is part of a tensor of shape {}, not of {}", box.whole, describe(tensor));
  }
  Tensor part = allocate_tensor(tensor.dtype(), box.shape(), nullptr);
  for_each_row(box, [&](std::int64_t position, std::int64_t first, std::int64_t count) {
    copy_row(tensor, position, count, part, first);
  });
  return part;
}

Tensor join_parts(const std::vector<TensorPart>& parts, MemoryBudget* budget) {
  const TensorPart& model = parts.at(0);
  std::int64_t total = 0;
  for (const auto& [box, value] : parts) {
    if (box.whole != model.box.whole || value.dtype() != model.value.dtype() ||
        value.shape() != box.shape()) {
      throw error("its part {} does not fit it", describe(value));
    }
    total += value.size();
  }
  if (total != model.box.whole.element_count()) {
    throw error("its parts hold {} elements, but its shape is {}", total, model.box.whole);
  }

  Tensor whole = allocate_tensor(model.value.dtype(), model.box.whole, budget);
  std::vector<bool> is_filled(total);
  for (const TensorPart& part : parts) {
    for_each_row(part.box, [&](std::int64_t position, std::int64_t first, std::int64_t count) {
      const auto row = is_filled.begin() + position;
      if (std::find(row, row + count, true) != row + count) throw Error("its parts overlap");
      std::fill_n(row, count, true);
      copy_row(part.value, first, count, whole, position);
    });
  }
  return whole;
}

}  // namespace sluice

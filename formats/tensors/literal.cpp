/// Tensors written as text: 3, true, 1+2j, [[1, 2.5]].

#include <algorithm>
#include <cmath>
#include <cstring>

#include <sluice/complex.h>
#include <sluice/formats.h>

#include "core/support/errors.h"
#include "formats/io/scanner.h"

namespace sluice {
namespace {

std::string_view without_plus(std::string_view word) {
  return word.starts_with('+') && !word.starts_with("+-") ? word.substr(1) : word;
}

/// The scalar that a word spells, in a type that loses nothing of it.
Tensor widest_scalar(std::string_view word, DType wanted) {
  if (word == "true" || word == "True" || word == "TRUE") return true;
  if (word == "false" || word == "False" || word == "FALSE") return false;
  const std::string_view digits = without_plus(word);
  if (!is_floating(wanted)) {  // Or else "-0" would lose its sign.
    if (const auto number = number_in<std::int64_t>(digits)) return *number;
    if (const auto number = number_in<std::uint64_t>(digits)) return *number;
  }
  const auto number = number_in<double>(digits);
  if (!number) {
    throw error("'{}' is not a number that Sluice can read", word)
        .with_fix("write it as 3, -2.5, 1e-3, nan, inf, true or false");
  }
  if (is_integer(wanted) && std::abs(*number) >= 0x1p53) {
    throw error("{} cannot be held exactly in {}", word, wanted);
  }
  return *number;
}

bool has_imaginary_part(std::string_view word) {
  return word.ends_with('j') || word.ends_with('J');
}

/// Reads 3, 2j or 1-2j.
std::complex<double> complex_in(std::string_view word) try {
  const auto part = [](std::string_view text) {
    return widest_scalar(text, DType::float64).converted(DType::float64).item<double>();
  };
  if (!has_imaginary_part(word)) return part(word);
  const std::string_view parts = word.substr(0, word.size() - 1);
  for (std::size_t i = 1; i < parts.size(); ++i) {
    const bool is_in_exponent = parts[i - 1] == 'e' || parts[i - 1] == 'E';
    if ((parts[i] == '+' || parts[i] == '-') && !is_in_exponent) {
      return {part(parts.substr(0, i)), part(parts.substr(i))};
    }
  }
  return {0, part(parts)};
} catch (const Error&) {
  throw error("'{}' is not a complex number that Sluice can read", word)
      .with_fix("write it as 1+2j, -0.5j or 3, without spaces");
}

/// Undoes the escapes that to_string() makes, and the usual ones for white space.
std::string unquoted(std::string_view word) {
  if (!is_quoted(word)) throw error("{} is not a string in quotes", word);
  word = word.substr(1, word.size() - 2);
  std::string text;
  for (std::size_t i = 0; i < word.size(); ++i) {
    if (word[i] != '\\') {
      text += word[i];
      continue;
    }
    const std::string_view escape = word.substr(++i, 3);
    const std::size_t known = std::string_view("nrt\\\"'").find(escape.substr(0, 1));
    if (!escape.empty() && known != std::string_view::npos) {
      text += "\n\r\t\\\"'"[known];
    } else if (escape.size() == 3 && escape[0] == 'x' &&
               number_in<std::uint8_t>(escape.substr(1), 16)) {
      text += static_cast<char>(number_in<std::uint8_t>(escape.substr(1), 16).value_or(0));
      i += 2;
    } else {
      throw error("\"{}\" has an unknown escape", word).with_fix("write a backslash as \\\\");
    }
  }
  return text;
}

DType type_that_suits(const std::vector<std::string_view>& words) {
  if (words.empty()) return DType::float32;
  if (is_quoted(words[0])) return DType::string;
  if (std::ranges::any_of(words, has_imaginary_part)) return DType::complex64;
  DType dtype = DType::boolean;
  for (const std::string_view word : words) {
    const DType found = widest_scalar(word, DType::unknown).dtype();
    if (found == DType::float64 || found == DType::uint64) return DType::float32;
    if (found == DType::boolean || dtype == DType::int64) continue;
    dtype = number_in<std::int32_t>(without_plus(word)) ? DType::int32 : DType::int64;
  }
  return dtype;
}

/// Finds the shape of nested lists, and the words in them.
class NestedLists {
 public:
  explicit NestedLists(std::string_view text) : scanner_(text) {
    for (Scanner ahead = scanner_; ahead.take('[');) shape_.push_back(PartialShape::unknown_size);
    read(0);
    if (!scanner_.rest().empty()) throw unexpected("the end");
  }

  const Shape& shape() const { return shape_; }
  const std::vector<std::string_view>& words() const { return words_; }

 private:
  void read(int axis) {
    if (axis == shape_.rank()) {
      // Python prints a complex number in parentheses.
      const bool is_enclosed = scanner_.take('(');
      const std::string_view word = words_.emplace_back(scanner_.word());
      if (word.empty()) throw unexpected("a value");
      if (is_enclosed && !(has_imaginary_part(word) && scanner_.take(')'))) {
        throw Error("parentheses hold something other than a complex number")
            .with_fix("write a tensor as [1, 2], and a complex number as (1+2j)");
      }
      return;
    }
    if (!scanner_.take('[')) throw unexpected("'['");
    std::int64_t size = 0;
    for (; !scanner_.take(']'); ++size) {
      read(axis + 1);
      if (!scanner_.take(',') && !scanner_.rest().starts_with(']')) throw unexpected("',' or ']'");
    }
    if (shape_[axis] != PartialShape::unknown_size && shape_[axis] != size) {
      throw error("one list has {} items, and another beside it {}", shape_[axis], size)
          .with_fix("give every row the same length");
    }
    shape_[axis] = size;
  }

  Error unexpected(std::string_view wanted) {
    const std::string_view found = scanner_.rest().substr(0, 20);
    return error("expected {}, but found {}", wanted,
                 found.empty() ? "the end" : fmt::format("'{}'", found))
        .with_fix("write a tensor as 2.5 or [[1, 2], [3, 4]]");
  }

  Scanner scanner_;
  Shape shape_;
  std::vector<std::string_view> words_;
};

}  // namespace

Tensor parse_tensor(std::string_view literal, DType dtype) {
  const NestedLists lists(literal);
  if (dtype == DType::unknown) dtype = type_that_suits(lists.words());
  Tensor tensor = Tensor::zeros(dtype, lists.shape());
  std::size_t index = 0;
  for (const std::string_view word : lists.words()) {
    if (dtype == DType::string) {
      tensor.mutable_values<std::string>()[index++] = unquoted(word);
    } else {
      const Tensor scalar = (is_complex(dtype) ? Tensor::of({}, std::vector{complex_in(word)})
                                               : widest_scalar(word, dtype))
                                .converted(dtype);
      std::memcpy(static_cast<char*>(tensor.mutable_data()) + index++ * size_of(dtype),
                  scalar.data(), size_of(dtype));
    }
  }
  return tensor;
}

}  // namespace sluice

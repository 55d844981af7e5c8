#pragma once

/// What the ops on strings share. None of it depends on the locale.

#include <algorithm>
#include <charconv>
#include <string_view>
#include <type_traits>

#include "kernels/support/arguments.h"

namespace sluice {

inline constexpr std::string_view white_space = " \t\n\v\f\r";

/// Tells whether a byte of UTF-8 is not a continuation.
inline bool starts_character(char byte) { return (byte & 0xc0) != 0x80; }

inline std::string_view stripped(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(white_space), text.size()));
  return text.substr(0, text.find_last_not_of(white_space) + 1);
}

template <class Range>
ScratchString joined_text(const KernelCall& call, const Range& parts, std::string_view separator) {
  ScratchString text(call);
  for (std::string_view gap; const std::string_view part : parts)
    text.append(std::exchange(gap, separator)).append(part);
  return text;
}

/// The number that a text spells, perhaps with a plus sign and with space around it. A float that
/// is out of range becomes 0 or an infinity. Throws Error for any other text.
template <class T>
T number_in_text(std::string_view given) {
  std::string_view text = stripped(given);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  T number{};
  const auto [end, fault] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (end == text.data() + text.size() && fault == std::errc()) return number;
  if constexpr (std::is_same_v<T, float> || std::is_same_v<T, double>) {
    if (fault == std::errc::result_out_of_range)
      return static_cast<T>(number_in_text<long double>(given));
  }
  throw error("'{}' is not {}", given.substr(0, 40),
              std::is_integral_v<T> ? "an integer that fits its type" : "a number");
}

/// number_in_text() for each of some texts, as a tensor of that type; or the texts, for strings.
template <class Range>
Tensor parsed_tensor(const KernelCall& call, DType dtype, const Shape& shape, const Range& texts) {
  if (dtype == DType::string) return tensor_of(call, shape, texts);
  Tensor result = call.allocate(dtype, shape);
  dispatch<Union<Floats, Indices, Types<std::uint32_t, std::uint64_t>>>(dtype, [&]<class T>() {
    std::ranges::transform(texts, result.mutable_values<T>().begin(), number_in_text<T>);
  });
  return result;
}

}  // namespace sluice

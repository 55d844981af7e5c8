#pragma once

/// Arithmetic on single elements that several families share. Integers wrap round, and NaN spreads.

#include <cmath>
#include <type_traits>

namespace sluice {

/// Makes an integer unsigned, and too wide to be promoted to int, so that overflow is defined.
template <class T>
auto wrapping(T x) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<std::common_type_t<std::make_unsigned_t<T>, unsigned>>(x);
  } else {
    return x;
  }
}

template <class T>
bool is_nan([[maybe_unused]] T x) {
  if constexpr (std::is_floating_point_v<T>) return std::isnan(x);
  return false;
}

template <class T>
bool is_negative([[maybe_unused]] T x) {
  if constexpr (std::is_signed_v<T>) return x < 0;
  return false;
}

inline constexpr auto negative = []<class T>(T x) { return static_cast<T>(-wrapping(x)); };
inline constexpr auto plus = []<class T>(T x, T y) {
  return static_cast<T>(wrapping(x) + wrapping(y));
};
inline constexpr auto minus = []<class T>(T x, T y) {
  return static_cast<T>(wrapping(x) - wrapping(y));
};
inline constexpr auto times = []<class T>(T x, T y) {
  return static_cast<T>(wrapping(x) * wrapping(y));
};
inline constexpr auto both = [](bool x, bool y) { return x && y; };
inline constexpr auto either = [](bool x, bool y) { return x || y; };
inline constexpr auto greater_of = []<class T>(T x, T y) {
  const T greater = x > y ? x : y;
  return is_nan(x) ? x : greater;
};
inline constexpr auto lesser_of = []<class T>(T x, T y) {
  const T lesser = x < y ? x : y;
  return is_nan(x) ? x : lesser;
};

}  // namespace sluice

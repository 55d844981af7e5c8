#pragma once

/// Arithmetic on single elements that kernels and the IR share. Integers wrap round, and NaN
/// spreads.

#include <cmath>
#include <limits>
#include <type_traits>

#include "core/values/dispatch.h"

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
inline constexpr auto log_of_one_plus = []<class T>(T x) {
  if constexpr (ComplexNumber<T>) {
    const auto norm_less_one = x.real() * (2 + x.real()) + x.imag() * x.imag();
    return T{std::log1p(norm_less_one) / 2, std::arg(T{1} + x)};
  } else {
    return std::log1p(x);
  }
};
inline constexpr auto both = [](auto x, auto y) { return x && y; };
inline constexpr auto either = [](auto x, auto y) { return x || y; };
inline constexpr auto greater_of = []<class T>(T x, T y) {
  const T greater = x > y ? x : y;
  return is_nan(x) ? x : greater;
};
inline constexpr auto lesser_of = []<class T>(T x, T y) {
  const T lesser = x < y ? x : y;
  return is_nan(x) ? x : lesser;
};

/// A float that is out of an integer's range gives the nearest integer, and NaN gives 0.
template <class To>
struct CastTo {
  template <class From>
  To operator()(From x) const {
    if constexpr (std::is_floating_point_v<From> && is_integer(dtype_of<To>)) {
      using Limits = std::numeric_limits<To>;
      // Both bounds are powers of two or zero, so every float type holds them exactly.
      constexpr auto lowest = static_cast<From>(Limits::min());
      constexpr From past_highest = 2 * static_cast<From>(To{1} << (Limits::digits - 1));
      if (x >= past_highest) return Limits::max();
      if (x > lowest) return static_cast<To>(x);
      return std::isnan(x) ? To{0} : Limits::min();
    } else if constexpr (is_complex(dtype_of<From>) && !is_complex(dtype_of<To>)) {
      return static_cast<To>(x.real());
    } else if constexpr (is_complex(dtype_of<To>) && !is_complex(dtype_of<From>)) {
      return static_cast<typename To::value_type>(x);
    } else {
      return static_cast<To>(x);
    }
  }
};

}  // namespace sluice

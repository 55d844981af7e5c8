#pragma once

/// The one definition of exp, log and their relatives in float32. Each works on a float or on a
/// Term, and has no branch, so the kernels' loops are vectorised and compiled code needs no call.
/// Its last argument is the MultiplyAdd of the instruction set.
///
/// The coefficients are minimax fits of the relative error. Polynomials are evaluated in pairs of
/// terms, which a scalar loop waits for about half as long as for Horner's rule.

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>

#include "core/ir/element_functions.h"
#include "kernels/simd/multiply_add.h"

namespace sluice::single_precision {

using std::abs;
using std::sqrt;

inline constexpr float infinity = std::numeric_limits<float>::infinity();
inline constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();
/// ln 2 in two parts, of which the first has so few digits that its multiples are exact.
inline constexpr float ln2_high = 355.0F / 512;
inline constexpr auto ln2_low = static_cast<float>(std::numbers::ln2 - ln2_high);
inline constexpr int fraction_bits = 23;
/// Adding this to a small number leaves the nearest integer in the lowest bits of the sum.
inline constexpr float rounder = 3 << (fraction_bits - 1);

inline std::int32_t bits_of(float x) { return std::bit_cast<std::int32_t>(x); }
inline float with_bits(std::int32_t bits) { return std::bit_cast<float>(bits); }
inline float to_float(std::int32_t number) { return static_cast<float>(number); }
inline float number_like(float /*x*/, int number) { return to_float(number); }
inline Term bits_of(Term x) { return x.reinterpreted(DType::int32); }
inline Term with_bits(Term bits) { return bits.reinterpreted(DType::float32); }
inline Term to_float(Term number) { return number.to(DType::float32); }
inline Term number_like(Term x, int number) { return x.number(number); }

inline constexpr std::int32_t sign_bit = std::numeric_limits<std::int32_t>::min();

/// For a magnitude, which must have no sign.
template <class T>
T with_sign_of(T x, T magnitude) {
  return with_bits(bits_of(magnitude) | (bits_of(x) & sign_bit));
}

/// The coefficients start with the constant.
template <class T>
T polynomial(T x, auto multiply_add, float first, float second, auto... rest) {
  const T pair = multiply_add(x, second, first);
  if constexpr (sizeof...(rest) == 0) {
    return pair;
  } else if constexpr (sizeof...(rest) == 1) {
    return multiply_add(x * x, rest..., pair);
  } else {
    return multiply_add(x * x, polynomial(x, multiply_add, rest...), pair);
  }
}

// Exponentials and logarithms.

/// e^x = 2^n (1 + excess), where n is in the lowest bits of `shifted`.
template <class T>
struct SplitExponential {
  T shifted, excess;

  T scaled(T y) const { return with_bits(plus(bits_of(y), bits_of(shifted) << fraction_bits)); }
};

/// x = n ln 2 + r, so the excess is e^r - 1.
template <class T>
SplitExponential<T> split_exponential(T x, auto multiply_add) {
  const T shifted = multiply_add(x, std::numbers::log2e_v<float>, rounder);
  const T n = shifted - rounder;
  const T r = multiply_add(n, -ln2_low, multiply_add(n, -ln2_high, x));
  const T rest = polynomial(r, multiply_add, 0.49999994F, 0.166665211F, 0.041668389F,
                            0.00836873613F, 0.0013814558F);
  return {shifted, multiply_add(r * r, rest, r)};
}

/// A subnormal result gives 0.
inline constexpr auto exp = []<class T>(T x, auto multiply_add) -> T {
  const SplitExponential<T> split = split_exponential(x, multiply_add);
  const T power = split.scaled(split.excess + 1);
  return choose(x < 88.72284F, choose(x < -87.33654F, 0, power), x + infinity);
};

inline constexpr auto expm1 = []<class T>(T x, auto multiply_add) -> T {
  const SplitExponential<T> split = split_exponential(x, multiply_add);
  // Half of 2^n is a float even where the whole is not.
  const T half = split.scaled(number_like(x, 1) / 2);
  const T found = 2 * multiply_add(half, split.excess, half - 0.5F);
  return choose(x < 88.72284F, choose(x < -18, -1, choose(abs(x) < 1e-8F, x, found)), x + infinity);
};

/// x = 2^n (1 + f), with 1 + f within a factor of √2 of 1.
inline constexpr auto log = []<class T>(T x, auto multiply_add) -> T {
  constexpr int boost = 24;
  const auto is_subnormal = x < std::numeric_limits<float>::min();
  const auto bits = bits_of(choose(is_subnormal, x * (1 << boost), x));
  const auto exponent = ((bits & std::numeric_limits<std::int32_t>::max()) -
                         std::bit_cast<std::int32_t>(std::numbers::sqrt2_v<float> / 2)) >>
                        fraction_bits;
  const T n = to_float(choose(is_subnormal, exponent - boost, exponent));
  const T f = with_bits(minus(bits, exponent << fraction_bits)) - 1;
  const T f2 = f * f;
  const T low =
      polynomial(f, multiply_add, 0.333333313F, -0.250008225F, 0.200012267F, -0.166233525F);
  const T high =
      polynomial(f, multiply_add, 0.142017484F, -0.131602198F, 0.127616733F, -0.076345183F);
  const T rest =
      multiply_add(f2 * f, multiply_add(f2 * f2, high, low), multiply_add(f2, -0.5F, n * ln2_low));
  const T logarithm = multiply_add(n, ln2_high, rest + f);
  const T otherwise = choose(x == 0, -infinity, choose(x < 0, not_a_number, x));
  return choose((x > 0) & (x < infinity), logarithm, otherwise);
};

inline constexpr auto log1p = []<class T>(T x, auto multiply_add) -> T {
  const T sum = 1 + x;
  const T lost_in_sum = choose((sum > 0) & (sum < infinity), (x - (sum - 1)) / sum, 0);
  return choose(sum == 1, x, log(sum, multiply_add) + lost_in_sum);
};

inline constexpr auto xlogy = []<class T>(T x, T y, auto multiply_add) -> T {
  return choose(x == 0, 0, x * log(y, multiply_add));
};

inline constexpr auto xlog1py = []<class T>(T x, T y, auto multiply_add) -> T {
  return choose(x == 0, 0, x * log1p(y, multiply_add));
};

// Hyperbolic functions.

/// Beyond this, e^-x is nothing beside e^x.
inline constexpr float far_from_zero = 16;

/// e^x / 2 from e^(x / 2), since it is finite a little beyond where e^x overflows.
template <class T>
T half_exp_from_root(T root) {
  return root / 2 * root;
}

inline constexpr auto sinh = []<class T>(T x, auto multiply_add) -> T {
  const auto is_far = abs(x) > far_from_zero;
  const T e = expm1(choose(is_far, abs(x) / 2, abs(x)), multiply_add);
  return with_sign_of(x, choose(is_far, half_exp_from_root(e + 1), (e + e / (e + 1)) / 2));
};

inline constexpr auto cosh = []<class T>(T x, auto multiply_add) -> T {
  const auto is_far = abs(x) > far_from_zero;
  const T e = exp(choose(is_far, abs(x) / 2, abs(x)), multiply_add);
  return choose(is_far, half_exp_from_root(e), (e + 1 / e) / 2);
};

/// A quotient of polynomials, up to where the result rounds to 1.
inline constexpr auto tanh = []<class T>(T x, auto multiply_add) -> T {
  const T z = x * x;
  const T odd =
      polynomial(z, multiply_add, 0.133826882F, 0.00349745783F, 2.06358272e-05F, 1.33842963e-08F);
  const T even =
      polynomial(z, multiply_add, 0.467160076F, 0.0258843619F, 0.000328851776F, 7.79025129e-07F);
  const T quotient = x * multiply_add(z, odd, 1.0F) / multiply_add(z, even, 1.0F);
  // Rounding can take the quotient a little past 1.
  return choose((quotient > 1) | (x > 9), 1, choose((quotient < -1) | (x < -9), -1, quotient));
};

/// ln(1 + excess). For a large x that is ln 2x, which is used instead as the excess may overflow.
template <class T>
T inverse_hyperbolic(T x, T excess, auto multiply_add) {
  const auto is_large = x > (1 << 12);
  const T logarithm = log1p(choose(is_large, x - 1, excess), multiply_add);
  return choose(is_large, logarithm + std::numbers::ln2_v<float>, logarithm);
}

inline constexpr auto asinh = []<class T>(T x, auto multiply_add) -> T {
  const T excess = abs(x) + x * x / (1 + sqrt(multiply_add(x, x, 1.0F)));
  return with_sign_of(x, inverse_hyperbolic(abs(x), excess, multiply_add));
};

inline constexpr auto acosh = []<class T>(T x, auto multiply_add) -> T {
  const T excess = x - 1 + sqrt((x - 1) * (x + 1));
  return choose(x < 1, not_a_number, inverse_hyperbolic(x, excess, multiply_add));
};

inline constexpr auto atanh = []<class T>(T x, auto multiply_add) -> T {
  return with_sign_of(x, log1p(2 * abs(x) / (1 - abs(x)), multiply_add) / 2);
};

// Inverse trigonometric functions.

/// Finds the angle in the first octant, and reflects that.
inline constexpr auto atan2 = []<class T>(T y, T x, auto multiply_add) -> T {
  constexpr float pi = std::numbers::pi_v<float>;
  const auto is_steep = abs(y) > abs(x);
  const T low = choose(is_steep, abs(x), abs(y));
  const T high = choose(is_steep, abs(y), abs(x));
  const T t = choose(low == high, choose(low == 0, low, 1), low / high);
  const T rest =
      polynomial(t * t, multiply_add, -0.333331525F, 0.199937686F, -0.142110243F, 0.106658928F,
                 -0.0755199343F, 0.0432094261F, -0.0163665209F, 0.00292035984F);
  const T in_octant = multiply_add(t * t * t, rest, t);
  const T in_quadrant = choose(is_steep, pi / 2 - in_octant, in_octant);
  return with_sign_of(y, choose(bits_of(x) < 0, pi - in_quadrant, in_quadrant));
};

inline constexpr auto atan = []<class T>(T x, auto multiply_add) -> T {
  return atan2(x, number_like(x, 1), multiply_add);
};

inline constexpr auto asin = []<class T>(T x, auto multiply_add) -> T {
  return atan2(x, sqrt((1 - x) * (1 + x)), multiply_add);
};

inline constexpr auto acos = []<class T>(T x, auto multiply_add) -> T {
  return atan2(sqrt((1 - x) * (1 + x)), x, multiply_add);
};

// The error function.

/// For a >= 0, it is e^-a² times a smooth function of (a - 2) / (a + 2). A result that is
/// nearly subnormal may be 0.
inline constexpr auto erfc = []<class T>(T x, auto multiply_add) -> T {
  const T a = choose(abs(x) > 10, 10, abs(x));
  const T smooth = polynomial((a - 2) / (a + 2), multiply_add, 1.02158272F, -0.687160969F,
                              0.279470146F, -0.0364351645F, -0.0214862712F, 0.00643607182F,
                              0.0029829524F, -0.000751540763F, -0.000461242947F) /
                   (a + 2);
  // The exponential magnifies the square's rounding. The square of half the digits is exact.
  const T head = with_bits(bits_of(a) & -(1 << 12));
  const T lost_in_square = multiply_add(a - head, a + head, head * head - a * a);
  const T tail = exp(-(a * a), multiply_add) * multiply_add(-smooth, lost_in_square, smooth);
  return choose(x < 0, 2 - tail, choose(x == 0, 1, tail));
};

inline constexpr auto erf = []<class T>(T x, auto multiply_add) -> T {
  const T rest = polynomial(x * x, multiply_add, 0.128379166F, -0.37612626F, 0.112835787F,
                            -0.0268533472F, 0.0051871622F, -0.00079978531F, 7.80690316e-05F);
  return choose(abs(x) < 1, multiply_add(x, rest, x),
                with_sign_of(x, 1 - erfc(abs(x), multiply_add)));
};

// Activations.

inline constexpr auto sigmoid = []<class T>(T x, auto multiply_add) -> T {
  return 1 / (1 + exp(-x, multiply_add));
};

inline constexpr auto softplus = []<class T>(T x, auto multiply_add) -> T {
  return choose(x < 0, 0, x) + log1p(exp(-abs(x), multiply_add), multiply_add);
};

inline constexpr auto elu = []<class T>(T x, auto multiply_add) -> T {
  return choose(x < 0, exp(x, multiply_add) - 1, x);
};

/// Selu is selu_scale * x above zero, and tends to -selu_depth below.
inline constexpr double selu_scale = 1.0507009873554805;
inline constexpr double selu_depth = 1.7580993408473768;

inline constexpr auto selu = []<class T>(T x, auto multiply_add) -> T {
  return choose(x < 0, static_cast<float>(selu_depth) * elu(x, multiply_add),
                static_cast<float>(selu_scale) * x);
};

}  // namespace sluice::single_precision

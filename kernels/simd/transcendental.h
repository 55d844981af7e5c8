#pragma once

/// The one definition of exp, log and their relatives in float32. Each works on a float or on a
/// Term, and has no branch, so the kernels' loops are vectorised and compiled code needs no call.
/// Its second argument is the MultiplyAdd of the instruction set.
///
/// The coefficients are minimax fits of the relative error. Polynomials are evaluated in pairs of
/// terms, which a scalar loop waits for about half as long as for Horner's rule.

#include <bit>
#include <cstdint>
#include <limits>
#include <numbers>

#include "core/ir/element_functions.h"
#include "kernels/simd/multiply_add.h"

namespace sluice::single_precision {

inline constexpr float infinity = std::numeric_limits<float>::infinity();
/// ln 2 in two parts, of which the first has so few digits that its multiples are exact.
inline constexpr float ln2_high = 355.0F / 512;
inline constexpr auto ln2_low = static_cast<float>(std::numbers::ln2 - ln2_high);
inline constexpr int fraction_bits = 23;
/// Adding this to a small number leaves the nearest integer in the lowest bits of the sum.
inline constexpr float rounder = 3 << (fraction_bits - 1);

inline std::int32_t bits_of(float x) { return std::bit_cast<std::int32_t>(x); }
inline float with_bits(std::int32_t bits) { return std::bit_cast<float>(bits); }
inline float to_float(std::int32_t number) { return static_cast<float>(number); }
inline Term bits_of(Term x) { return x.reinterpreted(DType::int32); }
inline Term with_bits(Term bits) { return bits.reinterpreted(DType::float32); }
inline Term to_float(Term number) { return number.to(DType::float32); }

/// x = n ln 2 + r, so e^x is e^r with n added to its exponent. A subnormal result gives 0.
inline constexpr auto exp = []<class T>(T x, auto multiply_add) -> T {
  const T shifted = multiply_add(x, std::numbers::log2e_v<float>, rounder);
  const T n = shifted - rounder;
  const T r = multiply_add(n, -ln2_low, multiply_add(n, -ln2_high, x));
  const T r2 = r * r;
  const T high = multiply_add(r2, 0.0013814558F, multiply_add(r, 0.00836873613F, 0.041668389F));
  const T rest = multiply_add(r2, high, multiply_add(r, 0.166665211F, 0.49999994F));
  const T power =
      with_bits(plus(bits_of(multiply_add(r2, rest, r) + 1), bits_of(shifted) << fraction_bits));
  return choose(x < 88.72284F, choose(x < -87.33654F, 0, power), x + infinity);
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
  const T low = multiply_add(f2, multiply_add(f, -0.166233525F, 0.200012267F),
                             multiply_add(f, -0.250008225F, 0.333333313F));
  const T high = multiply_add(f2, multiply_add(f, -0.076345183F, 0.127616733F),
                              multiply_add(f, -0.131602198F, 0.142017484F));
  const T rest =
      multiply_add(f2 * f, multiply_add(f2 * f2, high, low), multiply_add(f2, -0.5F, n * ln2_low));
  const T logarithm = multiply_add(n, ln2_high, rest + f);
  const T otherwise =
      choose(x == 0, -infinity, choose(x < 0, std::numeric_limits<float>::quiet_NaN(), x));
  return choose((x > 0) & (x < infinity), logarithm, otherwise);
};

/// A quotient of polynomials, up to where the result rounds to 1.
inline constexpr auto tanh = []<class T>(T x, auto multiply_add) -> T {
  const T z = x * x;
  const T z2 = z * z;
  const T odd = multiply_add(z2, multiply_add(z, 1.33842963e-08F, 2.06358272e-05F),
                             multiply_add(z, 0.00349745783F, 0.133826882F));
  const T even = multiply_add(z2, multiply_add(z, 7.79025129e-07F, 0.000328851776F),
                              multiply_add(z, 0.0258843619F, 0.467160076F));
  const T quotient = x * multiply_add(z, odd, 1.0F) / multiply_add(z, even, 1.0F);
  // Rounding can take the quotient a little past 1.
  return choose((quotient > 1) | (x > 9), 1, choose((quotient < -1) | (x < -9), -1, quotient));
};

inline constexpr auto sigmoid = []<class T>(T x, auto multiply_add) -> T {
  return 1 / (1 + exp(-x, multiply_add));
};

inline constexpr auto softplus = []<class T>(T x, auto multiply_add) -> T {
  const T small = exp(choose(x < 0, x, -x), multiply_add);
  const T sum = 1 + small;  // The quotient below makes up for how this is rounded.
  return choose(x < 0, 0, x) +
         choose(sum == 1, small, log(sum, multiply_add) * (small / (sum - 1)));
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

#pragma once

/// The two floats of 16 bits. They are for storage: arithmetic converts them to float.

#include <bit>
#include <cstdint>
#include <type_traits>

#include <sluice/dtype.h>

namespace sluice {

/// IEEE 754's binary16 if the exponent has 5 bits, and bfloat16 if it has 8.
template <int exponent_bits>
class Half {
 public:
  Half() = default;
  /// Rounds to the nearest, and a tie to the even neighbour.
  explicit Half(float number) {
    const auto bits = std::bit_cast<std::uint32_t>(number);
    bits_ = static_cast<std::uint16_t>((bits >> 16 & sign) | rounded(bits & 0x7fffffff));
  }

  operator float() const {
    const std::uint32_t size = bits_ & (sign - 1);
    std::uint32_t wide = size << dropped;
    if constexpr (exponent_bits == 5) {
      wide = size >= infinity ? wide | float_infinity
                              : std::bit_cast<std::uint32_t>(std::bit_cast<float>(wide) * 0x1p112F);
    }
    return std::bit_cast<float>((bits_ & sign) << 16 | wide);
  }

 private:
  static constexpr int fraction_bits = 15 - exponent_bits;
  /// The bits of a float's fraction for which there is no room.
  static constexpr int dropped = 23 - fraction_bits;
  static constexpr std::uint32_t sign = 0x8000;
  static constexpr std::uint32_t infinity = ((1U << exponent_bits) - 1) << fraction_bits;
  static constexpr std::uint32_t float_infinity = 0x7f800000;

  /// From the bits of a float without its sign.
  static std::uint32_t rounded(std::uint32_t size) {
    if (size > float_infinity) return infinity | 1U << (fraction_bits - 1);
    if constexpr (exponent_bits == 5) {
      const auto number = std::bit_cast<float>(size);
      if (number >= 0x1p16F) return infinity;
      // A subnormal is a multiple of 2^-24, and so is a float in [0.5, 1).
      if (number < 0x1p-14F) return std::bit_cast<std::uint32_t>(number + 0.5F) & 0xffff;
      size -= 112U << 23;  // The difference between the exponents' biases.
    }
    return (size + (1U << (dropped - 1)) - 1 + (size >> dropped & 1)) >> dropped;
  }

  std::uint16_t bits_;
};

using Float16 = Half<5>;
using BFloat16 = Half<8>;

template <int exponent_bits>
inline constexpr DType dtype_of<Half<exponent_bits>> = dtype_of<detail::HalfOf<exponent_bits>>;

}  // namespace sluice

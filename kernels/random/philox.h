#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <type_traits>

namespace sluice {

/// The Philox 4x32-10 generator: each block of four words is a function of a key and a counter.
class Philox {
 public:
  Philox(std::uint64_t key, std::uint64_t sequence, std::uint64_t block)
      : key_(key), sequence_(sequence), block_(block) {}

  /// A generator that starts so many blocks further on.
  Philox skipping(std::uint64_t blocks) const {
    return {key_, sequence_ + (block_ + blocks < block_ ? 1 : 0), block_ + blocks};
  }

  std::uint32_t next_word() {
    if (used_ == words_.size()) refill();
    return words_[used_++];
  }

  std::uint64_t next_long_word() {
    const std::uint64_t first = next_word();
    return first | std::uint64_t{next_word()} << 32;
  }

  /// In [0, 1), and a multiple of the type's epsilon, so that 1 more is exact and below 2.
  template <class T>
  T uniform() {
    if constexpr (std::is_same_v<T, float>) {
      return std::bit_cast<float>(0x3f800000U | (next_word() & 0x7fffffU)) - 1;
    } else {
      const std::uint64_t high = 0x3ff00000U | (next_word() & 0xfffffU);
      return std::bit_cast<double>(high << 32 | next_word()) - 1;
    }
  }

  /// Two independent standard normal numbers, by the Box-Muller transform.
  template <class T>
  std::array<T, 2> normal_pair() {
    const T radius = std::sqrt(-2 * std::log(std::max(uniform<T>(), static_cast<T>(1e-7))));
    const auto angle = static_cast<T>(2 * std::numbers::pi * uniform<T>());
    return {radius * std::sin(angle), radius * std::cos(angle)};
  }

 private:
  static std::uint32_t low(std::uint64_t bits) { return static_cast<std::uint32_t>(bits); }
  static std::uint32_t high(std::uint64_t bits) { return low(bits >> 32); }

  void refill() {
    words_ = {low(block_), high(block_), low(sequence_), high(sequence_)};
    for (std::uint32_t round = 0; round < 10; ++round) {
      const std::uint64_t a = std::uint64_t{0xD2511F53} * words_[0];
      const std::uint64_t b = std::uint64_t{0xCD9E8D57} * words_[2];
      words_ = {high(b) ^ words_[1] ^ (low(key_) + round * 0x9E3779B9U), low(b),
                high(a) ^ words_[3] ^ (high(key_) + round * 0xBB67AE85U), low(a)};
    }
    if (++block_ == 0) ++sequence_;
    used_ = 0;
  }

  std::uint64_t key_, sequence_, block_;
  std::array<std::uint32_t, 4> words_{};
  std::size_t used_ = 4;
};

}  // namespace sluice

#include "formats/checkpoints/checksum.h"

#include <array>
#include <bit>

namespace sluice {
namespace {

/// The bytes that are taken at a time. Their lookups do not wait for each other.
constexpr std::size_t slices = 16;

/// What a byte adds to the remainder of a division by Castagnoli's polynomial, by the number of
/// bytes that follow it.
constexpr auto remainders = [] {
  std::array<std::array<std::uint32_t, 256>, slices> tables{};
  for (std::uint32_t byte = 0; byte < 256; ++byte) {
    std::uint32_t remainder = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) remainder = remainder / 2 ^ remainder % 2 * 0x82f63b78;
      table[byte] = remainder;
    }
  }
  return tables;
}();

}  // namespace

Checksum& Checksum::add(std::string_view bytes) {
  for (; bytes.size() >= slices; bytes.remove_prefix(slices)) {
    std::uint32_t carried = remainder_;
    std::uint32_t sum = 0;
#pragma GCC unroll 16
    for (std::size_t i = 0; i < slices; ++i, carried /= 256) {
      sum ^= remainders[slices - 1 - i][(carried ^ static_cast<unsigned char>(bytes[i])) % 256];
    }
    remainder_ = sum;
  }
  for (const unsigned char byte : bytes) {
    remainder_ = remainders[0][(remainder_ ^ byte) % 256] ^ remainder_ / 256;
  }
  return *this;
}

std::uint32_t Checksum::stored() const { return std::rotr(~remainder_, 15) + 0xa282ead8; }

}  // namespace sluice

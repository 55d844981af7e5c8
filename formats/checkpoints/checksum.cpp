#include "formats/checkpoints/checksum.h"

#include <array>
#include <bit>
#include <cstring>

#ifdef __SSE4_2__
#include <nmmintrin.h>
#endif

namespace sluice {
namespace {

/// What each byte adds to the remainder of a division by Castagnoli's polynomial.
constexpr auto remainders_by_byte = [] {
  std::array<std::uint32_t, 256> table{};
  for (std::uint32_t byte = 0; byte < table.size(); ++byte) {
    table[byte] = byte;
    for (int bit = 0; bit < 8; ++bit) table[byte] = table[byte] / 2 ^ table[byte] % 2 * 0x82f63b78;
  }
  return table;
}();

}  // namespace

Checksum& Checksum::add(std::string_view bytes) {
#ifdef __SSE4_2__
  for (std::uint64_t word = 0; bytes.size() >= sizeof word; bytes.remove_prefix(sizeof word)) {
    std::memcpy(&word, bytes.data(), sizeof word);
    remainder_ = static_cast<std::uint32_t>(_mm_crc32_u64(remainder_, word));
  }
#endif
  for (const unsigned char byte : bytes) {
    remainder_ = remainders_by_byte[(remainder_ ^ byte) % 256] ^ remainder_ / 256;
  }
  return *this;
}

std::uint32_t Checksum::stored() const { return std::rotr(~remainder_, 15) + 0xa282ead8; }

}  // namespace sluice

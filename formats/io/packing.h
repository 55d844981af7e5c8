#pragma once

/// The numbers in a checkpoint's files and in packed strings, to and from their bytes.

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include <sluice/error.h>

namespace sluice {

inline Error damaged_checkpoint(const std::string& problem) {
  return Error(problem).with_fix("the checkpoint is damaged or cut short: copy or save it again");
}

inline void put_fixed32(std::string& bytes, std::uint32_t number) {
  bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
}

/// Seven bits to a byte, lowest first, with the eighth set in all but the last.
inline void put_varint(std::string& bytes, std::uint64_t number) {
  for (; number >= 128; number /= 128) bytes += static_cast<char>(number | 128);
  bytes += static_cast<char>(number);
}

/// Reads fields from the front of a byte string. Each call throws Error if too few bytes are left.
class Unpacker {
 public:
  explicit Unpacker(std::string_view bytes) : rest_(bytes) {}

  std::string_view rest() const { return rest_; }

  std::string_view take(std::uint64_t count) {
    if (count > rest_.size()) throw damaged_checkpoint("it ends too soon");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  std::uint32_t take_fixed32() {
    std::uint32_t number = 0;
    std::memcpy(&number, take(sizeof number).data(), sizeof number);
    return number;
  }

  std::uint64_t take_varint() {
    std::uint64_t number = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const std::uint64_t byte = static_cast<unsigned char>(take(1)[0]);
      number |= byte % 128 << shift;
      if (byte < 128) return number;
    }
    throw damaged_checkpoint("a number in it has no end");
  }

 private:
  std::string_view rest_;
};

}  // namespace sluice

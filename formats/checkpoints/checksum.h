#pragma once

#include <cstdint>
#include <string_view>

namespace sluice {

/// A CRC-32C, as checkpoints store it.
class Checksum {
 public:
  Checksum& add(std::string_view bytes);
  /// The sum of all that has been added. It is scrambled, since sums are themselves summed.
  std::uint32_t stored() const;

 private:
  std::uint32_t remainder_ = ~0U;
};

}  // namespace sluice

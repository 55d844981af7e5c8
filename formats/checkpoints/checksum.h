#pragma once

#include <cstdint>
#include <string_view>

namespace sluice {

/// A CRC-32C, as checkpoints store it.
class Checksum {
 public:
  Checksum& add(std::string_view bytes);
  /// The masked CRC, as in LevelDB: a plain one is weak over data that itself holds CRCs.
  std::uint32_t stored() const;

 private:
  std::uint32_t remainder_ = ~0U;
};

}  // namespace sluice

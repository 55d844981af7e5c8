#include "core/support/warnings.h"

#include <cctype>
#include <iostream>

#include <fmt/core.h>

namespace sluice {

void warn(std::string_view message) {
  std::string line = "sluice: warning: ";
  for (const char letter : message) {
    const auto code = static_cast<unsigned char>(letter);
    line += std::iscntrl(code) != 0 ? fmt::format("\\x{:02x}", code) : std::string(1, letter);
  }
  std::cerr << line + '\n';  // In one piece, so that the lines of two threads do not mix.
}

}  // namespace sluice

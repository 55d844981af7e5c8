#pragma once

/// What the fuzzers share. A sluice::Error is the right answer to bad input; any other exception,
/// and whatever a sanitizer sees, is a finding.

#include <cstdint>
#include <stdexcept>
#include <string_view>

#include <sluice/error.h>

namespace sluice::fuzz {

/// Each fuzzer defines this.
void try_input(std::string_view bytes);

inline void require(bool holds, const char* claim) {
  if (!holds) throw std::logic_error(claim);
}

/// Tells whether `action` ends without an Error.
template <class F>
bool succeeds(F action) {
  try {
    action();
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace sluice::fuzz

// NOLINTNEXTLINE(readability-identifier-naming, misc-definitions-in-headers)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  sluice::fuzz::succeeds([&] { sluice::fuzz::try_input(bytes); });
  return 0;
}

#pragma once

/// The hashes on which saved models depend. Their values can never change.

#include <array>
#include <cstdint>
#include <string_view>

namespace sluice {

/// FarmHash's Fingerprint64.
std::uint64_t fingerprint_of_text(std::string_view text);
/// The fingerprint of one thing followed by another.
std::uint64_t chain_fingerprints(std::uint64_t first, std::uint64_t second);

using SipKey = std::array<std::uint64_t, 2>;
/// SipHash-2-4 (Aumasson and Bernstein, 2012).
std::uint64_t sip_hash(const SipKey& key, std::string_view text);

}  // namespace sluice

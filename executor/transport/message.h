#pragma once

/// The wire format of a token that is sent between tasks. Both ends must have one byte order.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/tensor.h>

#include "core/values/memory.h"

namespace sluice {

/// Which Recv a token is for: the number of its edge, and then its iteration in each frame around
/// it. Tasks agree on that without talking.
using TransferKey = std::vector<std::int64_t>;

struct Transfer {
  /// The fingerprint of the sender's partitioned function, which must match the receiver's.
  std::uint64_t fingerprint = 0;
  TransferKey key = {};
  /// Numbers, bools or strings; or no value, for a dead token.
  Tensor token = {};
};

std::string encode_transfer(const Transfer& transfer);
/// Throws Error if the bytes are not such a message, or the token would pass the memory limit.
Transfer decode_transfer(std::string_view bytes, MemoryBudget* memory);

}  // namespace sluice

#pragma once

/// Checkpoints with all their entries, even those of types that no Tensor can hold. Such an entry
/// is an opaque scalar, which encode_checkpoint() writes byte for byte as it was read.

#include <sluice/checkpoint.h>

namespace sluice {

/// As load_checkpoint(), but leaves nothing out.
Checkpoint load_whole_checkpoint(const std::filesystem::path& path, const LoadOptions& options);

bool is_opaque_entry(const Tensor& entry);

}  // namespace sluice

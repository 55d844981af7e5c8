#pragma once

/// TensorFlow's checkpoints: PREFIX.index, and one or more shards such as
/// PREFIX.data-00000-of-00001. Everything here throws Error on bad input.

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/formats.h>

namespace sluice {

/// Tensors by key. Model::restore() matches the keys to a graph's variables.
using Checkpoint = std::map<std::string, Tensor>;

/// Reads a checkpoint, given its prefix, any of its files, or a folder whose file "checkpoint"
/// names it, and verifies its checksums. A partitioned tensor is joined into one. A tensor of an
/// unsupported type, such as variant, is left out with a warning; load_model() keeps those, so that
/// they can be saved again.
Checkpoint load_checkpoint(const std::filesystem::path& path, const LoadOptions& options = {});
/// Likewise, without the warning, from the bytes of the index and of each shard in order.
Checkpoint decode_checkpoint(std::string_view index, const std::vector<std::string_view>& shards,
                             const LoadOptions& options = {});

/// The prefix of the checkpoint that was saved with a MetaGraph: "net" for "net.meta", if there is
/// a "net.index". Otherwise it is empty.
std::filesystem::path checkpoint_beside(const std::filesystem::path& meta_graph);

/// The two files of a checkpoint that TensorFlow can restore: the index, and then one shard.
std::vector<FileToWrite> encode_checkpoint(const Checkpoint& checkpoint,
                                           const std::filesystem::path& prefix);
/// Writes those files, all or nothing, as write_files() does.
void save_checkpoint(const Checkpoint& checkpoint, const std::filesystem::path& prefix);

}  // namespace sluice

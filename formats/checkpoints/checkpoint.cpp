/// A checkpoint's index (table.h) says, for each key, where in which shard a tensor's bytes lie.
/// Numbers lie there as in memory. Strings are their lengths, a checksum of those, and their text.

#include <algorithm>
#include <functional>
#include <set>

#include <sluice/checkpoint.h>

#include "core/support/errors.h"
#include "core/values/storage.h"
#include "formats/checkpoints/checksum.h"
#include "formats/checkpoints/latest_checkpoint.h"
#include "formats/checkpoints/parts.h"
#include "formats/checkpoints/table.h"
#include "formats/checkpoints/whole_checkpoint.h"
#include "formats/io/files.h"
#include "formats/io/folder_lock.h"
#include "formats/io/packing.h"
#include "formats/io/recognise.h"
#include "formats/tensors/attr_proto.h"
#include "sluice_model.pb.h"

namespace sluice {
namespace {

namespace fs = std::filesystem;

constexpr int index_version = 1;

fs::path index_path(fs::path prefix) { return prefix += ".index"; }

std::string shard_suffix(int shard, int count) {
  return fmt::format(".data-{:05}-of-{:05}", shard, count);
}

fs::path shard_path(fs::path prefix, int shard, int count) {
  return prefix += shard_suffix(shard, count);
}

template <class Message>
Message parsed_row(const std::string& row) {
  Message message;
  if (!message.ParseFromString(row)) throw damaged_checkpoint("its entry cannot be read");
  return message;
}

/// The checksum covers the lengths as 32-bit or 64-bit words, though they are stored as varints.
Checksum checksum_of_lengths(const std::vector<std::uint64_t>& lengths) {
  Checksum checksum;
  for (const std::uint64_t& length : lengths) {
    checksum.add({reinterpret_cast<const char*>(&length), length > UINT32_MAX ? 8U : 4U});
  }
  return checksum;
}

void expect_checksum(const Checksum& checksum, std::uint32_t stored) {
  if (checksum.stored() != stored) throw damaged_checkpoint("its checksum does not match");
}

/// A tensor of a type that Sluice lacks, as it was saved. Its checksums go with it unverified, so
/// that whoever can read it still finds any damage.
struct OpaqueEntry final : Object {
  static constexpr DType dtype = DType::variant;
  static constexpr const char* kind = "a saved tensor";

  struct Row {
    proto::IndexEntry entry;
    std::string bytes = {};
  };

  std::string describe() const override {
    return fmt::format("saved tensor of {}", read_dtype(whole.entry.dtype()));
  }

  Row whole;
  std::vector<std::pair<Box, Row>> parts;
};

bool can_be_saved(DType dtype) { return is_plain(dtype) || dtype == DType::string; }

/// What becomes of the tensors of types that Sluice lacks.
enum class OtherTypes { left_out, left_out_with_warning, opaque };

class CheckpointReader {
 public:
  /// Gives the bytes of one of so many shards, which must last as long as the reader.
  using Shards = std::function<std::string_view(int shard, int count)>;

  CheckpointReader(std::string_view index, const LoadOptions& options)
      : table_(decode_table(index)), budget_(budget_for(options)) {
    // The older format is a table too, but its header has no count of shards.
    const auto header = parsed_row<proto::IndexHeader>(table_[""]);
    shard_count_ = header.shard_count();
    if (shard_count_ < 1 || header.is_big_endian() ||
        header.version().min_consumer() > index_version) {
      throw Error("it is big-endian, or of an older or a newer format than Sluice reads")
          .with_fix("restore it with TensorFlow on a little-endian machine, and save it again");
    }
  }

  Checkpoint read(const Shards& shards, OtherTypes other_types) {
    Checkpoint checkpoint;
    std::vector<std::string> left_out;
    for (const auto& [key, row] : table_) {
      if (key.empty() || key[0] == '\0') continue;  // The header, or a part.
      try {
        const auto entry = parsed_row<proto::IndexEntry>(row);
        if (can_be_saved(read_dtype(entry.dtype()))) {
          checkpoint[key] =
              entry.parts().empty() ? read_whole(entry, shards) : join(key, entry, shards);
        } else if (other_types == OtherTypes::opaque) {
          checkpoint[key] = read_opaque(key, entry, shards);
        } else {
          left_out.push_back(key);
        }
      } catch (const Error& failure) {
        throw in_context(fmt::format("tensor '{}'", key), failure);
      }
    }
    if (other_types == OtherTypes::left_out_with_warning && !left_out.empty()) {
      warn(fmt::format(
          "the checkpoint's tensors of types that Sluice lacks are left out: '{}'{}", left_out[0],
          left_out.size() > 1 ? fmt::format(" and {} more", left_out.size() - 1) : ""));
    }
    return checkpoint;
  }

 private:
  static Shape shape_of(const proto::IndexEntry& entry) {
    const PartialShape shape = read_shape(entry.shape());
    if (!shape.is_complete()) throw damaged_checkpoint("its shape is incomplete");
    return shape.sizes();
  }

  /// The box of each part that an entry lists, and the part's own entry.
  std::vector<std::pair<Box, proto::IndexEntry>> parts_of(const std::string& key,
                                                          const proto::IndexEntry& entry) const {
    std::vector<std::pair<Box, proto::IndexEntry>> parts;
    std::set<std::string> seen;
    for (const proto::IndexEntry::Part& part : entry.parts()) {
      Box box{shape_of(entry), {}, {}};
      for (const auto& extent : part.extents()) {
        box.starts.push_back(extent.start());
        box.sizes.push_back(extent.has_length() ? extent.length() : -1);
      }
      const auto row = table_.find(box.key_of_part(key));
      if (row == table_.end()) throw damaged_checkpoint("a part of it is missing");
      if (!seen.insert(row->first).second) throw damaged_checkpoint("it has one part twice");
      parts.emplace_back(box, parsed_row<proto::IndexEntry>(row->second));
    }
    return parts;
  }

  Tensor join(const std::string& key, const proto::IndexEntry& entry, const Shards& shards) {
    std::vector<TensorPart> parts;
    for (const auto& [box, part] : parts_of(key, entry)) {
      parts.push_back({box, read_whole(part, shards)});
    }
    return join_parts(parts, budget_.get());
  }

  Tensor read_opaque(const std::string& key, const proto::IndexEntry& entry, const Shards& shards) {
    const auto read_row = [&](const proto::IndexEntry& row) {
      return with_bytes_of(row, shards, [&](std::string_view bytes) {
        text_charges_.emplace_back(budget_.get(), bytes.size());
        return OpaqueEntry::Row{row, std::string(bytes)};
      });
    };
    Tensor tensor = make_object<OpaqueEntry>();
    auto& opaque = object_of<OpaqueEntry>(tensor);
    opaque.whole = entry.parts().empty() ? read_row(entry) : OpaqueEntry::Row{entry};
    for (const auto& [box, part] : parts_of(key, entry)) {
      opaque.parts.emplace_back(box, read_row(part));
    }
    return tensor;
  }

  /// Returns read(bytes), for the bytes that an entry points to. An Error names their shard.
  template <class F>
  std::invoke_result_t<F, std::string_view> with_bytes_of(const proto::IndexEntry& entry,
                                                          const Shards& shards, F read) const {
    if (entry.shard() < 0 || entry.shard() >= shard_count_) {
      throw damaged_checkpoint(fmt::format("it is in shard {} of {}", entry.shard(), shard_count_));
    }
    Unpacker shard(shards(entry.shard(), shard_count_));
    try {
      shard.take(entry.offset());
      return read(shard.take(entry.size()));
    } catch (const Error& failure) {
      throw in_context(fmt::format("in '{}'", shard_suffix(entry.shard(), shard_count_)), failure);
    }
  }

  Tensor read_whole(const proto::IndexEntry& entry, const Shards& shards) {
    return with_bytes_of(entry, shards, [&](std::string_view bytes) {
      const DType dtype = read_dtype(entry.dtype());
      if (dtype == DType::string) return read_strings(bytes, shape_of(entry), entry.checksum());
      expect_checksum(Checksum().add(bytes), entry.checksum());
      return read_content(bytes, dtype, shape_of(entry), *budget_);
    });
  }

  Tensor read_strings(std::string_view bytes, Shape shape, std::uint32_t stored_checksum) {
    // A tensor does not count its strings' text against the budget, so the reader does.
    text_charges_.emplace_back(budget_.get(), bytes.size());
    Unpacker unpacker(bytes);
    std::vector<std::uint64_t> lengths;
    for (std::int64_t i = shape.element_count(); i > 0; --i) {
      lengths.push_back(unpacker.take_varint());
    }
    expect_checksum(checksum_of_lengths(lengths).add(unpacker.rest()), stored_checksum);
    unpacker.take_fixed32();
    Tensor tensor = allocate_tensor(DType::string, std::move(shape), budget_.get());
    const std::uint64_t* length = lengths.data();
    for (std::string& text : tensor.mutable_values<std::string>()) text = unpacker.take(*length++);
    return tensor;
  }

  Table table_;
  MemoryBudget::Owner budget_;
  std::vector<Charge> text_charges_;
  int shard_count_ = 0;
};

/// Adds a tensor's bytes to a shard, and returns their checksum.
Checksum append_tensor(std::string& shard, const Tensor& tensor) {
  if (is_plain(tensor.dtype())) {
    const std::string_view bytes(static_cast<const char*>(tensor.data()),
                                 tensor.size() * size_of(tensor.dtype()));
    shard += bytes;
    return Checksum().add(bytes);
  }
  std::vector<std::uint64_t> lengths;
  for (const std::string& text : tensor.values<std::string>()) {
    put_varint(shard, lengths.emplace_back(text.size()));
  }
  Checksum checksum = checksum_of_lengths(lengths);
  const std::size_t first = shard.size();
  put_fixed32(shard, checksum.stored());
  for (const std::string& text : tensor.values<std::string>()) shard += text;
  return checksum.add(std::string_view(shard).substr(first));
}

void add_tensor_entry(const std::string& key, const Tensor& tensor, Table& table,
                      std::string& shard) {
  proto::IndexEntry entry;
  entry.set_dtype(type_number(tensor.dtype()));
  write_shape(tensor.shape(), *entry.mutable_shape());
  entry.set_offset(std::ssize(shard));
  entry.set_checksum(append_tensor(shard, tensor).stored());
  entry.set_size(std::ssize(shard) - entry.offset());
  table[key] = entry.SerializeAsString();
}

void add_opaque_entry(const std::string& key, const OpaqueEntry& opaque, Table& table,
                      std::string& shard) {
  const auto add_row = [&](const std::string& row_key, const OpaqueEntry::Row& row) {
    proto::IndexEntry entry = row.entry;
    entry.set_shard(0);
    entry.set_offset(row.bytes.empty() ? 0 : std::ssize(shard));
    shard += row.bytes;
    table[row_key] = entry.SerializeAsString();
  };
  add_row(key, opaque.whole);
  for (const auto& [box, row] : opaque.parts) add_row(box.key_of_part(key), row);
}

/// The prefix of the checkpoint that a user means by a path.
fs::path prefix_meant_by(const fs::path& path) {
  std::error_code absent;
  if (fs::exists(index_path(path), absent)) return path;
  const std::string extension = path.extension().string();
  if (extension == ".index" || extension == ".meta" || extension.starts_with(".data-")) {
    return fs::path(path).replace_extension();
  }
  if (fs::is_regular_file(path, absent)) {
    throw error("cannot read '{}': no '.index' goes with it", path.string())
        .with_fix(
            "name a checkpoint's prefix; one that is a single file is of an older format or "
            "of Keras, and must be saved again by TensorFlow");
  }
  if (fs::is_directory(path, absent)) {
    if (fs::path latest = latest_checkpoint(path); !latest.empty()) return latest;
    throw error("cannot read '{}': it is a folder", path.string())
        .with_fix("name the .index file of a checkpoint in it");
  }
  return path;
}

Checkpoint read_checkpoint_files(const fs::path& path, const LoadOptions& options,
                                 OtherTypes other_types) {
  const fs::path prefix = prefix_meant_by(path);
  const FolderLock lock(index_path(prefix), FolderLock::Mode::shared);
  const std::size_t limit = default_memory_limit() / 2;  // What is read is held twice.
  std::map<int, std::string> shards;
  const auto read_shard = [&](int shard, int count) -> std::string_view {
    if (const auto found = shards.find(shard); found != shards.end()) return found->second;
    const fs::path file = shard_path(prefix, shard, count);
    try {
      const std::string& bytes = shards[shard] = read_file(file, limit);
      // A shard may hold any bytes, so only a Git LFS pointer is taken for the wrong kind of file.
      constexpr FileKind pointer = FileKind::lfs_pointer;
      if (recognise(bytes) == pointer) throw wrong_kind(pointer, "a checkpoint's data");
      return bytes;
    } catch (...) {
      throw failure_to_read(file);
    }
  };
  try {
    return CheckpointReader(read_file(index_path(prefix), limit), options)
        .read(read_shard, other_types);
  } catch (...) {
    throw failure_to_read(index_path(prefix));
  }
}

}  // namespace

Checkpoint decode_checkpoint(std::string_view index, const std::vector<std::string_view>& shards,
                             const LoadOptions& options) {
  const auto given_shard = [&](int shard, int count) {
    if (count != std::ssize(shards))
      throw error("expected {} shards, not {}", count, shards.size());
    return shards[shard];
  };
  return CheckpointReader(index, options).read(given_shard, OtherTypes::left_out);
}

Checkpoint load_checkpoint(const fs::path& path, const LoadOptions& options) {
  return read_checkpoint_files(path, options, OtherTypes::left_out_with_warning);
}

Checkpoint load_whole_checkpoint(const fs::path& path, const LoadOptions& options) {
  return read_checkpoint_files(path, options, OtherTypes::opaque);
}

fs::path checkpoint_beside(const fs::path& meta_graph) {
  fs::path index = meta_graph;
  index.replace_extension(".index");
  std::error_code absent;
  const bool is_there = meta_graph.extension() == ".meta" && fs::exists(index, absent);
  return is_there ? index.replace_extension() : fs::path();
}

bool is_opaque_entry(const Tensor& entry) { return object_if<OpaqueEntry>(entry) != nullptr; }

std::vector<FileToWrite> encode_checkpoint(const Checkpoint& checkpoint, const fs::path& prefix) {
  if (!prefix.has_filename()) {
    throw error("'{}' is no prefix for a checkpoint's files", prefix.string())
        .with_fix(fmt::format("add a name, as in '{}'", (prefix / "model.ckpt").string()));
  }
  proto::IndexHeader header;
  header.set_shard_count(1);
  header.mutable_version()->set_producer(index_version);
  Table table = {{"", header.SerializeAsString()}};
  std::string shard;
  for (const auto& [key, tensor] : checkpoint) {
    const OpaqueEntry* opaque = object_if<OpaqueEntry>(tensor);
    if (key.empty() || key[0] == '\0' || (opaque == nullptr && !can_be_saved(tensor.dtype()))) {
      throw error("a checkpoint cannot hold {} under the key '{}'", describe(tensor), key);
    }
    if (opaque != nullptr) {
      add_opaque_entry(key, *opaque, table, shard);
    } else {
      add_tensor_entry(key, tensor, table, shard);
    }
  }
  std::vector<FileToWrite> files;
  files.push_back({index_path(prefix), encode_table(table)});
  files.push_back({shard_path(prefix, 0, 1), std::move(shard)});
  return files;
}

void save_checkpoint(const Checkpoint& checkpoint, const fs::path& prefix) {
  write_files(encode_checkpoint(checkpoint, prefix));
}

}  // namespace sluice

#include "formats/checkpoints/table.h"

#include <snappy.h>

#include "formats/checkpoints/checksum.h"
#include "formats/io/packing.h"
#include "formats/io/recognise.h"

namespace sluice {
namespace {

constexpr std::size_t footer_bytes = 48;
/// The byte after a block says how it is compressed.
constexpr char plain_block = 0;
constexpr char snappy_block = 1;

class TableReader {
 public:
  explicit TableReader(std::string_view file) : file_(file), spare_bytes_(64 * file.size()) {}

  Table read() {
    Unpacker footer(file_.substr(file_.size() - footer_bytes));
    checked_block(footer);  // It lists filters, of which a checkpoint has none.
    Table blocks;
    add_rows(checked_block(footer), blocks);
    Table rows;
    for (const auto& [last_key, place] : blocks) {
      Unpacker unpacker(place);
      add_rows(checked_block(unpacker), rows);
    }
    return rows;
  }

 private:
  /// Limits how far a file may expand, through shared key prefixes, compression or blocks that
  /// overlap.
  void spend(std::size_t bytes) {
    if (bytes > spare_bytes_) throw damaged_checkpoint("it repeats itself beyond reason");
    spare_bytes_ -= bytes;
  }

  /// The block whose offset and size come next in `place`.
  std::string checked_block(Unpacker& place) {
    Unpacker rest(file_);
    rest.take(place.take_varint());
    const std::string_view block = rest.take(place.take_varint());
    const std::string_view compression = rest.take(1);
    spend(block.size());
    if (rest.take_fixed32() != Checksum().add(block).add(compression).stored()) {
      throw damaged_checkpoint("its checksum does not match");
    }
    if (compression[0] == plain_block) return std::string(block);
    if (compression[0] == snappy_block) return uncompressed(block);
    throw Error("it is compressed in another way than with Snappy")
        .with_fix("check that this is the file you meant");
  }

  std::string uncompressed(std::string_view block) {
    std::size_t size = 0;
    if (snappy::GetUncompressedLength(block.data(), block.size(), &size)) {
      spend(size);
      std::string bytes(size, '\0');
      if (snappy::RawUncompress(block.data(), block.size(), bytes.data())) return bytes;
    }
    throw damaged_checkpoint("a block of it cannot be uncompressed");
  }

  void add_rows(std::string_view block, Table& table) {
    // A block ends with the places at which a search may start, and their count.
    const std::size_t words = block.size() / 4;
    const std::size_t starts =
        words == 0 ? 0 : Unpacker(block.substr(block.size() - 4)).take_fixed32();
    if (starts >= words) throw damaged_checkpoint("a block of it ends too soon");
    std::string key;
    for (Unpacker rows(block.substr(0, block.size() - 4 * (starts + 1))); !rows.rest().empty();) {
      const std::uint64_t shared = rows.take_varint();
      const std::uint64_t fresh = rows.take_varint();
      const std::uint64_t value_bytes = rows.take_varint();
      if (shared > key.size()) throw damaged_checkpoint("a key in it cannot be read");
      spend(shared);
      key.erase(shared).append(rows.take(fresh));
      if (!table.emplace(key, rows.take(value_bytes)).second) {
        throw damaged_checkpoint("it has one key twice");
      }
    }
  }

  std::string_view file_;
  std::size_t spare_bytes_;
};

/// Adds a block to a file, and returns its offset and size.
std::string append_block(std::string& file, const Table& rows) {
  std::string block;
  std::string starts;
  for (const auto& [key, value] : rows) {
    put_fixed32(starts, static_cast<std::uint32_t>(block.size()));
    for (const std::size_t size : {std::size_t{0}, key.size(), value.size()}) {
      put_varint(block, size);
    }
    block.append(key).append(value);
  }
  if (rows.empty()) put_fixed32(starts, 0);
  put_fixed32(starts, static_cast<std::uint32_t>(starts.size() / 4));
  block += starts;

  std::string place;
  put_varint(place, file.size());
  put_varint(place, block.size());
  block += plain_block;
  put_fixed32(file.append(block), Checksum().add(block).stored());
  return place;
}

}  // namespace

Table decode_table(std::string_view bytes) {
  if (bytes.size() >= footer_bytes && bytes.ends_with(table_mark)) return TableReader(bytes).read();
  const FileKind kind = recognise(bytes);
  if (kind != FileKind::binary_graph && kind != FileKind::checkpoint_index) {
    throw wrong_kind(kind, "a checkpoint's index");
  }
  throw damaged_checkpoint("it does not end as a checkpoint's index does");
}

std::string encode_table(const Table& table) {
  std::string file;
  const Table blocks = {{table.rbegin()->first, append_block(file, table)}};
  std::string footer = append_block(file, {});
  footer += append_block(file, blocks);
  footer.resize(footer_bytes - table_mark.size());
  return file.append(footer).append(table_mark);
}

}  // namespace sluice

/// Whatever is read as a checkpoint is read the same once it has been written.
///
/// An input is an index and then a shard, which serves as each of one or two. Mutations would
/// seldom get past a checksum, so it is tried a second time with that of the index's first block
/// put right.

#include <algorithm>
#include <bit>
#include <cstring>

#include <boost/crc.hpp>

#include <sluice/checkpoint.h>

#include "fuzzer.h"

namespace sluice::fuzz {
namespace {

constexpr std::string_view end_of_index = "\x57\xfb\x80\x8b\x24\x75\x47\xdb";
/// A block's last word counts those before it. Here an empty block follows the first one.
constexpr std::string_view empty_block("\0\0\0\0\1\0\0\0\0\xc0\xf2\xa1\xb0", 13);

std::string with_first_block_sealed(std::string index) {
  const std::size_t end = index.find(empty_block);
  if (end == std::string::npos || end < 4) return index;
  boost::crc_optimal<32, 0x1edc6f41, ~0U, ~0U, true, true> crc;
  crc.process_bytes(index.data(), end - 4);
  const std::uint32_t stored = std::rotr<std::uint32_t>(crc.checksum(), 15) + 0xa282ead8;
  std::memcpy(&index[end - 4], &stored, sizeof stored);
  return index;
}

void try_checkpoint(std::string_view index, const std::vector<std::string_view>& shards) {
  const Checkpoint checkpoint = decode_checkpoint(index, shards, {.max_memory = 1 << 24});
  Checkpoint again;
  const bool is_written = succeeds([&] {
    const std::vector<FileToWrite> files = encode_checkpoint(checkpoint, "prefix");
    again = decode_checkpoint(files[0].bytes, {files[1].bytes});
  });
  const auto agree = [](const auto& a, const auto& b) {
    return a.first == b.first && identical(a.second, b.second);
  };
  require(is_written &&
              std::equal(again.begin(), again.end(), checkpoint.begin(), checkpoint.end(), agree),
          "a checkpoint survives being written");
}

}  // namespace

void try_input(std::string_view bytes) {
  const std::size_t mark = bytes.find(end_of_index);
  const std::string_view index =
      bytes.substr(0, std::min(mark, bytes.size()) + end_of_index.size());
  const std::string_view shard = bytes.substr(index.size());
  const std::string sealed = with_first_block_sealed(std::string(index));
  succeeds([&] { try_checkpoint(index, {shard}); });
  succeeds([&] { try_checkpoint(sealed, {shard}); });
  succeeds([&] { try_checkpoint(sealed, {shard, shard}); });
}

}  // namespace sluice::fuzz

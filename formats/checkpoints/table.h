#pragma once

/// A checkpoint's index is a sorted table in LevelDB's layout: blocks of rows, a block that lists
/// those blocks, and a footer that says where the list is. Each block ends in a checksum, and
/// may be compressed with Snappy.

#include <map>
#include <string>
#include <string_view>

namespace sluice {

using Table = std::map<std::string, std::string>;

/// Throws Error if the bytes are another kind of file, or are damaged.
Table decode_table(std::string_view bytes);
/// The table must not be empty.
std::string encode_table(const Table& table);

}  // namespace sluice

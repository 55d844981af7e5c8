#pragma once

/// A checkpoint's index is a sorted table in LevelDB's layout: blocks of rows, a block that lists
/// those blocks, and a footer that says where the list is. Each block ends in a checksum, and
/// may be compressed with Snappy.

#include <map>
#include <string>
#include <string_view>

namespace sluice {

using Table = std::map<std::string, std::string>;

/// The last bytes of every table.
inline constexpr std::string_view table_mark = "\x57\xfb\x80\x8b\x24\x75\x47\xdb";

/// Throws Error if the bytes are another kind of file, or are damaged.
Table decode_table(std::string_view bytes);
/// The table must not be empty.
std::string encode_table(const Table& table);

}  // namespace sluice

#pragma once

/// What a file is, from its content alone.

#include <optional>
#include <string>
#include <string_view>

#include <sluice/error.h>

namespace sluice {

enum class FileKind {
  binary_graph,  ///< Also whatever is not text and is nothing else.
  text_graph,    ///< Also any other text.
  listing,
  meta_graph,
  saved_model,
  npy,
  // Files that cannot be read, but are recognised so that the error can say what they are.
  empty,
  lfs_pointer,
  html,
  json,
  hdf5,
  zip,
  tar,
  gzip,
  bzip2,
  xz,
  zstd,
  tflite,
  onnx,
  pickle,
  checkpoint_index,
};

/// The last bytes of a checkpoint's index.
inline constexpr std::string_view table_mark = "\x57\xfb\x80\x8b\x24\x75\x47\xdb";

FileKind recognise(std::string_view bytes);
/// Tells whether the first 64 KiB have no control character. A binary graph always has one.
bool is_text(std::string_view bytes);

/// The Error for finding a file of one kind where `wanted`, as "a graph", was expected.
Error wrong_kind(FileKind found, std::string_view wanted);

/// Text in UTF-16, or behind a byte order mark, as plain UTF-8; nothing for any other bytes.
std::optional<std::string> recode_as_utf8(std::string_view bytes);

}  // namespace sluice

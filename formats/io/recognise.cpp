#include "formats/io/recognise.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdint>

#include <boost/locale/encoding_utf.hpp>
#include <google/protobuf/io/coded_stream.h>

#include "core/support/errors.h"
#include "formats/io/scanner.h"

namespace sluice {
namespace {

/// Tells whether a text, from its first word on, is meant as a listing.
bool starts_listing(std::string_view text) {
  text = text.substr(0, text.find_first_of("\r\n"));
  Scanner scanner(text);
  const std::string_view first = text.starts_with('"') ? scanner.word() : scanner.name();
  if (first == "function" && scanner.take('@')) return true;
  // A text GraphDef opens a message before it can have either sign.
  const std::size_t sign = scanner.rest().find_first_of("=({<\"#");
  return !first.empty() && sign != std::string_view::npos &&
         (scanner.rest()[sign] == '=' || scanner.rest()[sign] == '(');
}

struct Magic {
  std::size_t offset;
  std::string_view bytes;
  FileKind kind;
};

constexpr std::array<Magic, 15> magics = {{
    {0, "\x93NUMPY", FileKind::npy},
    {0, "version https://git-lfs", FileKind::lfs_pointer},
    {0, "\x89HDF\r\n", FileKind::hdf5},
    {0, "PK\x03\x04", FileKind::zip},
    {0, "\x1f\x8b", FileKind::gzip},
    {4, "1AY&SY", FileKind::bzip2},
    {0, "\3757zXZ", FileKind::xz},
    {0, "\x28\xb5\x2f\xfd", FileKind::zstd},
    {257, {"ustar\00000", 8}, FileKind::tar},
    {257, {"ustar  \0", 8}, FileKind::tar},
    {0, "\x80\x02", FileKind::pickle},
    {0, "\x80\x03", FileKind::pickle},
    {0, "\x80\x04", FileKind::pickle},
    {0, "\x80\x05", FileKind::pickle},
    {4, "TFL3", FileKind::tflite},
}};

/// The text from its first word on, past spaces and comments.
std::string_view first_word_on(std::string_view text) {
  for (;;) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n\f\v"), text.size()));
    if (!text.starts_with('#')) return text;
    text.remove_prefix(std::min(text.find_first_of("\r\n"), text.size()));
  }
}

FileKind recognise_text(std::string_view text) {
  text = first_word_on(text);
  if (text.empty()) return FileKind::empty;
  if (text.starts_with('<')) return FileKind::html;
  if (text.starts_with('{')) return FileKind::json;
  if (starts_listing(text)) return FileKind::listing;
  if (text.starts_with("meta_info_def") || text.starts_with("graph_def")) {
    return FileKind::meta_graph;
  }
  if (text.starts_with("saved_model_schema_version") || text.starts_with("meta_graphs")) {
    return FileKind::saved_model;
  }
  return text.starts_with("ir_version") ? FileKind::onnx : FileKind::text_graph;
}

/// The first field of that number in a protobuf message, if it is a string or a message.
std::optional<std::string_view> find_field(std::string_view message, std::uint32_t number) {
  enum WireType { varint = 0, delimited = 2 };
  google::protobuf::io::CodedInputStream stream(
      reinterpret_cast<const std::uint8_t*>(message.data()),
      static_cast<int>(std::min<std::size_t>(message.size(), INT32_MAX)));
  std::uint64_t value = 0;
  for (std::uint32_t tag = 0; (tag = stream.ReadTag()) != 0 && stream.ReadVarint64(&value);) {
    if (tag % 8 == varint) continue;
    if (tag % 8 != delimited || value > message.size() - stream.CurrentPosition()) break;
    if (tag / 8 == number) return message.substr(stream.CurrentPosition(), value);
    stream.Skip(static_cast<int>(value));
  }
  return std::nullopt;
}

FileKind recognise_message(std::string_view bytes) {
  if (bytes.starts_with('\x08')) {  // Field 1 is a version number.
    if (find_field(bytes, 7)) return FileKind::onnx;
    if (bytes.starts_with("\x08\x01\x12")) return FileKind::saved_model;  // Even if cut short.
  }
  // A graph holds nodes in its field 1. A MetaGraph holds a graph in its field 2, and a SavedModel
  // holds MetaGraphs in its own.
  const auto holds_nodes = [](std::string_view message) {
    const std::string_view op = find_field(find_field(message, 1).value_or(""), 2).value_or("");
    return !op.empty() && (std::isalpha(static_cast<unsigned char>(op[0])) != 0 || op[0] == '_');
  };
  if (holds_nodes(bytes)) return FileKind::binary_graph;
  const std::string_view inner = find_field(bytes, 2).value_or("");
  if (holds_nodes(inner)) return FileKind::meta_graph;
  const bool is_wrapped_twice = holds_nodes(find_field(inner, 2).value_or(""));
  return is_wrapped_twice ? FileKind::saved_model : FileKind::binary_graph;
}

struct Description {
  const char* what;
  const char* fix;
};

Description description_of(FileKind kind) {
  constexpr const char* as_model = "if it is the model that you meant, read it with load_model()";
  constexpr const char* check_path = "check that this is the file you meant";
  constexpr const char* unpack = "unpack it first, with `tar -xf` if it is an archive";
  switch (kind) {
    case FileKind::binary_graph:
      return {"binary data of another kind", check_path};
    case FileKind::text_graph:
    case FileKind::listing:
      return {"text", check_path};
    case FileKind::meta_graph:
      return {"a MetaGraph", as_model};
    case FileKind::saved_model:
      return {"a SavedModel", as_model};
    case FileKind::npy:
      return {"a NumPy array", "give it as a feed"};
    case FileKind::empty:
      return {"empty", "copy or download it again"};
    case FileKind::lfs_pointer:
      return {"a Git LFS pointer", "run `git lfs pull` to fetch the file that it stands for"};
    case FileKind::html:
      return {"a web page (HTML or XML)", "download the raw file, not the page that shows it"};
    case FileKind::json:
      return {"JSON", check_path};
    case FileKind::hdf5:
      return {"an HDF5 file, such as a Keras model",
              "load it in Keras, and export it as a SavedModel"};
    case FileKind::zip:
      return {"a zip archive, such as a Keras or PyTorch model or an .npz",
              "unpack it, or export a model from TensorFlow as a SavedModel"};
    case FileKind::tar:
      return {"a tar archive", "unpack it with `tar -xf`, and name what was in it"};
    case FileKind::gzip:
      return {"compressed with gzip", unpack};
    case FileKind::bzip2:
      return {"compressed with bzip2", unpack};
    case FileKind::xz:
      return {"compressed with xz", unpack};
    case FileKind::zstd:
      return {"compressed with zstd", unpack};
    case FileKind::tflite:
      return {"a TensorFlow Lite model", "use the TensorFlow graph that it was converted from"};
    case FileKind::onnx:
      return {"an ONNX model", "convert it to a TensorFlow GraphDef"};
    case FileKind::pickle:
      return {"a Python pickle", check_path};
    case FileKind::checkpoint_index:
      return {"a checkpoint's index, which holds only variables",
              "give the graph, such as the .meta beside it, and this as its checkpoint"};
  }
  return {"of an unknown kind", check_path};
}

}  // namespace

bool is_text(std::string_view bytes) {
  const std::string_view start = bytes.substr(0, 1 << 16);
  return std::ranges::none_of(
      start, [](unsigned char letter) { return letter < ' ' && std::isspace(letter) == 0; });
}

FileKind recognise(std::string_view bytes) {
  for (const Magic& magic : magics) {
    if (bytes.substr(std::min(magic.offset, bytes.size())).starts_with(magic.bytes)) {
      // A binary graph starts with a line feed, and its names may spell a mark that comes later.
      if (magic.offset == 0 || !bytes.starts_with('\n')) return magic.kind;
    }
  }
  if (bytes.ends_with(table_mark)) return FileKind::checkpoint_index;
  return is_text(bytes) ? recognise_text(bytes) : recognise_message(bytes);
}

Error wrong_kind(FileKind found, std::string_view wanted) {
  const Description description = description_of(found);
  return error("expected {}, but it is {}", wanted, description.what).with_fix(description.fix);
}

std::optional<std::string> recode_as_utf8(std::string_view bytes) {
  if (bytes.starts_with("\xef\xbb\xbf")) return std::string(bytes.substr(3));
  // Without a mark, UTF-16 shows in the zero half of each of its first letters.
  const auto has_zero_halves = [&](std::size_t half) {
    for (std::size_t i = 0; i < 8; ++i) {
      if (i >= bytes.size() || (bytes[i] == 0) != (i % 2 == half)) return false;
    }
    return true;
  };
  const bool is_big_endian = bytes.starts_with("\xfe\xff") || has_zero_halves(0);
  if (!is_big_endian && !bytes.starts_with("\xff\xfe") && !has_zero_halves(1)) return std::nullopt;

  std::u16string units;
  for (std::size_t i = 0; i + 1 < bytes.size(); i += 2) {
    const auto high = static_cast<unsigned char>(bytes[is_big_endian ? i : i + 1]);
    const auto low = static_cast<unsigned char>(bytes[is_big_endian ? i + 1 : i]);
    units.push_back(static_cast<char16_t>(high << 8 | low));
  }
  if (units.starts_with(u'\ufeff')) units.erase(0, 1);
  return boost::locale::conv::utf_to_utf<char>(units);
}

}  // namespace sluice

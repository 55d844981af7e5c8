/// Graphs, to and from the bytes of their files.

#include <algorithm>
#include <cctype>
#include <climits>

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/text_format.h>

#include "core/errors.h"
#include "formats/files.h"
#include "formats/graph_proto.h"
#include "formats/recognise.h"

namespace sluice {
namespace {

namespace pb = google::protobuf;

constexpr std::size_t max_graph_bytes = INT_MAX;

void check_graph_size(std::size_t bytes) {
  if (bytes > max_graph_bytes)
    throw error("{} bytes are past a graph file's limit of 2 GiB", bytes);
}

/// Keeps the text parser's first complaint. Its warnings, of unknown fields, are dropped.
class FirstComplaint : public pb::io::ErrorCollector {
 public:
  void AddError(int line, int column, const std::string& message) override {
    if (!text_.empty()) return;
    text_ = fmt::format("line {}, column {}: {}", line + 1, column + 1, message);
    if (text_.ends_with('.')) text_.pop_back();
  }
  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

void parse_text(std::string_view text, pb::Message& message) {
  constexpr int max_depth = 100;  // As for binary messages.
  FirstComplaint complaint;
  pb::TextFormat::Parser parser;
  parser.RecordErrorsTo(&complaint);
  parser.AllowUnknownField(true);
  parser.SetRecursionLimit(max_depth);
  pb::io::ArrayInputStream stream(text.data(), static_cast<int>(text.size()));
  if (!parser.Parse(&stream, &message)) {
    throw error("it is not a valid text GraphDef: {}", complaint.text())
        .with_fix("correct the text there, or export the graph again");
  }
}

void parse_binary(std::string_view bytes, pb::Message& message) {
  if (!message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    throw Error("it is not a GraphDef, or it is damaged or cut short")
        .with_fix("check that this is the file you meant, and copy or download it again");
  }
}

void parse_graph_file(std::string_view bytes, proto::Graph& message) {
  const std::optional<std::string> recoded = recode_as_utf8(bytes);
  if (recoded) bytes = *recoded;
  check_graph_size(bytes.size());
  const FileKind kind = recognise(bytes);
  if (kind == FileKind::text_graph && bytes.find('\n') == std::string_view::npos) {
    // The parser ends a comment only at a line feed, and would skip the rest of the file.
    std::string text(bytes);
    std::replace(text.begin(), text.end(), '\r', '\n');
    parse_text(text, message);
  } else if (kind == FileKind::text_graph) {
    parse_text(bytes, message);
  } else if (kind == FileKind::binary_graph) {
    parse_binary(bytes, message);
  } else {
    throw wrong_kind(kind, "a GraphDef");
  }
  // Unknown fields are ignored, so any other message would pass for an empty graph.
  if (message.node().empty() && !message.has_versions()) {
    throw Error("it holds no nodes, so it is not a GraphDef")
        .with_fix("check that this is the file you meant");
  }
}

bool names_text_file(const std::filesystem::path& path) {
  std::string extension = path.extension().string();
  std::transform(extension.begin(), extension.end(), extension.begin(),
                 [](unsigned char letter) { return std::tolower(letter); });
  return extension == ".pbtxt";
}

}  // namespace

Graph decode_graph(std::string_view bytes, const OpRegistry& ops, const LoadOptions& options) {
  pb::Arena arena;
  proto::Graph& message = *pb::Arena::CreateMessage<proto::Graph>(&arena);
  parse_graph_file(bytes, message);
  return read_graph(message, ops, options);
}

Graph load_graph(const std::filesystem::path& path, const OpRegistry& ops,
                 const LoadOptions& options) {
  try {
    if (std::error_code absent; std::filesystem::exists(path / "saved_model.pb", absent)) {
      throw wrong_kind(FileKind::saved_model, "a GraphDef");
    }
    return decode_graph(read_file(path, max_graph_bytes), ops, options);
  } catch (...) {
    throw failure_to_read(path);
  }
}

std::string encode_graph(const Graph& graph, Encoding encoding) {
  pb::Arena arena;
  proto::Graph& message = *pb::Arena::CreateMessage<proto::Graph>(&arena);
  write_graph(graph, message);
  check_graph_size(message.ByteSizeLong());
  if (encoding == Encoding::binary) return message.SerializeAsString();
  pb::TextFormat::Printer printer;
  printer.SetHideUnknownFields(true);  // They would be printed by number, which nothing reads.
  std::string text;
  printer.PrintToString(message, &text);
  check_graph_size(text.size());
  return text;
}

void save_graph(const Graph& graph, const std::filesystem::path& path) {
  std::vector<FileToWrite> files;
  files.push_back(
      {path, encode_graph(graph, names_text_file(path) ? Encoding::text : Encoding::binary)});
  write_files(files);
}

}  // namespace sluice

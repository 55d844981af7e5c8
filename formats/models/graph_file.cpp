#include "formats/models/graph_file.h"

#include <algorithm>

#include <boost/algorithm/string/predicate.hpp>
#include <google/protobuf/text_format.h>

#include "core/support/errors.h"
#include "formats/graphs/graph_proto.h"
#include "formats/io/files.h"
#include "formats/io/proto_text.h"
#include "formats/listings/listing_reader.h"

namespace sluice {
namespace {

namespace pb = google::protobuf;

void parse_text(std::string_view text, std::string_view what, pb::Message& message) {
  if (const auto fault = parse_proto_text(text, UnknownFields::skipped, message)) {
    throw error("it is not a valid text {}: {}", what, *fault)
        .with_fix("correct the text there, or export the graph again");
  }
}

void parse_binary(std::string_view bytes, std::string_view what, pb::Message& message) {
  if (!message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    throw error("it is not a {}, or it is damaged or cut short", what)
        .with_fix("check that this is the file you meant, and copy or download it again");
  }
}

}  // namespace

void check_graph_size(std::size_t bytes) {
  if (bytes > max_graph_bytes)
    throw error("{} bytes are past a graph file's limit of 2 GiB", bytes);
}

GraphFile::GraphFile(std::string_view bytes)
    : recoded_(recode_as_utf8(bytes)),
      bytes_(recoded_ ? *recoded_ : bytes),
      kind_(recognise(bytes_)) {
  check_graph_size(bytes_.size());
}

void GraphFile::parse_into(pb::Message& message) const {
  std::string_view what = kind_ == FileKind::meta_graph ? "MetaGraph" : "GraphDef";
  if (kind_ == FileKind::saved_model) what = "SavedModel";
  if (!is_text(bytes_)) return parse_binary(bytes_, what, message);
  if (bytes_.find('\n') != std::string_view::npos) return parse_text(bytes_, what, message);
  // The parser ends a comment only at a line feed, and would skip the rest of the file.
  std::string text(bytes_);
  std::ranges::replace(text, '\r', '\n');
  parse_text(text, what, message);
}

Graph GraphFile::read_graph_def(const OpRegistry& ops, const LoadOptions& options) const {
  if (kind_ == FileKind::listing) return read_listing(bytes_, ops, options);
  if (!is_graph_def()) throw wrong_kind(kind_, "a GraphDef");
  pb::Arena arena;
  const auto& message = parse<proto::Graph>(arena);
  // Unknown fields are ignored, so any other message would pass for an empty graph.
  if (message.node().empty() && !message.has_versions()) {
    throw Error("it holds no nodes, so it is not a GraphDef")
        .with_fix("check that this is the file you meant");
  }
  return read_graph(message, ops, options);
}

Graph decode_graph(std::string_view bytes, const OpRegistry& ops, const LoadOptions& options) {
  return GraphFile(bytes).read_graph_def(ops, options);
}

Graph load_graph(const std::filesystem::path& path, const OpRegistry& ops,
                 const LoadOptions& options) {
  const std::filesystem::path file = graph_file_at(path);
  try {
    return decode_graph(read_file(file, max_graph_bytes), ops, options);
  } catch (...) {
    throw failure_to_read(path);
  }
}

bool is_graph_def(const std::filesystem::path& path) {
  try {
    return GraphFile(read_file(path, max_graph_bytes)).is_graph_def();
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

FileToWrite graph_to_write(const Graph& graph, const std::filesystem::path& path) {
  const bool as_text = boost::iequals(path.extension().string(), ".pbtxt");
  return {path, encode_graph(graph, as_text ? Encoding::text : Encoding::binary)};
}

void save_graph(const Graph& graph, const std::filesystem::path& path) {
  std::vector<FileToWrite> files;
  files.push_back(graph_to_write(graph, path));
  write_files(files);
}

}  // namespace sluice

#pragma once

#include <climits>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include <google/protobuf/message.h>

#include <sluice/formats.h>

#include "formats/io/recognise.h"

namespace sluice {

inline constexpr std::size_t max_graph_bytes = INT_MAX;
/// Throws Error past that limit.
void check_graph_size(std::size_t bytes);

/// The file that holds the graph at a path: that in a SavedModel's folder, or else the path itself.
/// Throws Error, which names the path, for any other folder.
std::filesystem::path graph_file_at(const std::filesystem::path& path);

/// The bytes of a GraphDef, a MetaGraph or a SavedModel, binary or text, which must outlive this.
class GraphFile {
 public:
  explicit GraphFile(std::string_view bytes);
  GraphFile(const GraphFile&) = delete;
  GraphFile& operator=(const GraphFile&) = delete;

  FileKind kind() const { return kind_; }
  bool is_graph_def() const {
    return kind_ == FileKind::binary_graph || kind_ == FileKind::text_graph;
  }

  /// Throws Error if the file is not such a message.
  template <class Message>
  const Message& parse(google::protobuf::Arena& arena) const {
    Message& message = *google::protobuf::Arena::CreateMessage<Message>(&arena);
    parse_into(message);
    return message;
  }
  /// Throws Error, which says what the file is, unless it is a GraphDef.
  Graph read_graph_def(const OpRegistry& ops, const LoadOptions& options) const;

 private:
  void parse_into(google::protobuf::Message& message) const;

  std::optional<std::string> recoded_;
  std::string_view bytes_;
  FileKind kind_;
};

}  // namespace sluice

#include "formats/io/proto_text.h"

#include <fmt/core.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/text_format.h>

namespace sluice {
namespace {

struct FirstComplaint : google::protobuf::io::ErrorCollector {
  void AddError(int line, int column, const std::string& message) override {
    if (!text.empty()) return;
    text = fmt::format("line {}, column {}: {}", line + 1, column + 1, message);
    if (text.ends_with('.')) text.pop_back();
  }

  std::string text;
};

}  // namespace

std::optional<std::string> parse_proto_text(std::string_view text, UnknownFields unknown,
                                            google::protobuf::Message& message) {
  constexpr int max_depth = 100;  // As for binary messages.
  FirstComplaint complaint;
  google::protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&complaint);
  parser.AllowUnknownField(unknown == UnknownFields::skipped);
  parser.SetRecursionLimit(max_depth);
  google::protobuf::io::ArrayInputStream stream(text.data(), static_cast<int>(text.size()));
  if (parser.Parse(&stream, &message)) return std::nullopt;
  return complaint.text;
}

}  // namespace sluice

#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace google::protobuf {
class Message;
}

namespace sluice {

enum class UnknownFields { refused, skipped };

/// Fills a message from protobuf's text format. Returns the first fault, with its line and column,
/// if there is one.
[[nodiscard]] std::optional<std::string> parse_proto_text(std::string_view text,
                                                          UnknownFields unknown,
                                                          google::protobuf::Message& message);

}  // namespace sluice

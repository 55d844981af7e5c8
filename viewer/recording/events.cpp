#include "viewer/recording/events.h"

#include <algorithm>
#include <utility>

#include "core/objects/tensor_list.h"
#include "core/support/errors.h"
#include "viewer/scene/text.h"

namespace sluice {
namespace {

std::string list_members(const TensorList& list) {
  constexpr std::int64_t most_items = 6;
  std::vector<std::string> items;
  for (std::int64_t i = std::max<std::int64_t>(list.size() - most_items, 0); i < list.size(); ++i) {
    const Tensor item = list.at(i);
    items.push_back(json_string(item.has_value() ? brief(item) : "unset"));
  }
  return fmt::format(R"(,"size":{},"items":[{}])", list.size(), joined(items, ","));
}

std::string value_json(const Tensor& value) {
  const std::string exact = unrounded(value);
  const auto* list = object_if<TensorList>(value);
  return fmt::format(R"({{"brief":{},"text":{}{}{}}})", json_string(brief(value)),
                     json_string(detailed(value)),
                     exact.empty() ? "" : R"(,"exact":)" + json_string(exact),
                     list != nullptr ? list_members(*list) : "");
}

void append_item(std::string& list, const std::string& item, const char* separator = ",") {
  if (!list.empty()) list += separator;
  list += item;
}

}  // namespace

TokenText::TokenText(const Tensor& value) {
  if (!value.has_value()) return;
  if (value.rank() == 0 && is_plain(value.dtype())) {
    number_ = value;
  } else {
    json_ = value_json(value);
  }
}

std::string TokenText::json() const { return number_.has_value() ? value_json(number_) : json_; }

void EventWriter::append(std::string& list, const RunEvent& event) {
  const auto kind = static_cast<char>(event.kind);
  const int iteration = number_of(event.tag);
  if (event.node < 0) return append_item(list, fmt::format(R"(["{}",{}])", kind, iteration));
  const std::vector<int> outputs =
      map_to_vector(event.outputs, [this](const TokenText& token) { return number_of(token); });
  append_item(list, fmt::format(R"(["{}",{},{},{:d},[{}]])", kind, iteration, event.node,
                                event.is_dead, joined(outputs, ",")));
}

/// Gives -1 for a dead token.
int EventWriter::number_of(const TokenText& token) {
  std::string json = token.json();
  if (json.empty()) return -1;
  const auto [entry, is_new] =
      value_numbers_.try_emplace(std::move(json), static_cast<int>(value_numbers_.size()));
  if (is_new) append_item(values_, entry->first, ",\n");
  return entry->second;
}

std::string EventWriter::json(const PageGraph& graph) const {
  std::string iterations;
  for (const auto& [parent, last] : iterations_.entries()) {
    const int box = parent < 0 ? 0 : graph.frame_named(last.frame);
    append_item(iterations, fmt::format("[{},{},{}]", parent, box, last.iteration));
  }
  return fmt::format("\"iterations\":[{}],\n\"values\":[{}],\n\"earlier\":[{}],\n\"events\":[{}]",
                     iterations, values_, earlier_, events_);
}

}  // namespace sluice

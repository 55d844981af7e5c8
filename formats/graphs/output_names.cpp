#include "formats/graphs/output_names.h"

#include <unordered_map>

#include "core/support/errors.h"
#include "formats/graphs/parsed_graph.h"

namespace sluice {
namespace {

constexpr std::string_view outputs_and_ops =
#include "formats/graphs/output_names.inc"
    ;

/// Takes the text up to one of the separators, and that too.
std::string_view take_until(std::string_view& text, std::string_view separators) {
  const std::string_view taken = text.substr(0, text.find_first_of(separators));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

std::string_view outputs_of_op(const std::string& op) {
  static const auto by_op = [] {
    std::unordered_map<std::string_view, std::string_view> table;
    std::string_view outputs;
    for (std::string_view rest = outputs_and_ops; !rest.empty();) {
      const std::string_view word = take_until(rest, " \n");
      if (word.ends_with(':')) {
        outputs = word;
      } else {
        table[word] = outputs;
      }
    }
    return table;
  }();
  return find_or(by_op, op, "");
}

/// The number that an attr is, or the length of the list of types that it is; otherwise -1.
std::int64_t count_in_attr(const Attr* attr) {
  if (attr == nullptr) return -1;
  if (const auto* number = attr->get_if<std::int64_t>()) return *number;
  if (const auto* dtypes = attr->get_if<std::vector<DType>>()) return std::ssize(*dtypes);
  const auto* untyped = attr->get_if<std::vector<std::int64_t>>();
  return untyped != nullptr && untyped->empty() ? 0 : -1;
}

}  // namespace

std::vector<std::string> tensorflow_port_names(const Node& node) {
  std::vector<std::string> names;
  for (std::string_view rest = outputs_of_op(node.op()); !rest.empty();) {
    std::string_view count_attr = take_until(rest, ",:");
    const std::string_view output = take_until(count_attr, "*");
    const std::int64_t count =
        count_attr.empty() ? 1 : count_in_attr(node.attrs().find(count_attr));
    if (count < 0 || count > max_ports) break;  // Those before it are still right.
    for (int i = 0; i < count; ++i) names.push_back(fmt::format("{}:{}", output, i));
  }
  return names;
}

}  // namespace sluice

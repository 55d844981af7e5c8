#include "core/ops/einsum_equation.h"

#include <algorithm>

#include "core/support/errors.h"

namespace sluice {
namespace {

std::string subscripts_in(std::string_view text) {
  std::string subscripts(text);
  const std::size_t dots = subscripts.find("...");
  if (dots != std::string::npos) subscripts.erase(dots, 2);
  const auto is_label = [](char letter) { return letter > ' ' && letter != '.' && letter != ','; };
  if (std::ranges::count_if(subscripts, is_label) + (dots != std::string::npos ? 1 : 0) !=
      std::ssize(subscripts)) {
    throw error("'{}' is not a list of subscripts with at most one ellipsis", text);
  }
  return subscripts;
}

}  // namespace

EinsumEquation::EinsumEquation(const Node& node) {
  const std::string_view text = node.attr<std::string>("equation");
  const std::size_t arrow = text.find("->");
  if (arrow == std::string_view::npos) throw error("the equation '{}' has no '->'", text);
  const std::size_t comma = std::min(text.find(','), arrow);
  inputs = {subscripts_in(text.substr(0, comma))};
  if (comma < arrow) inputs.push_back(subscripts_in(text.substr(comma + 1, arrow - comma - 1)));
  output = subscripts_in(text.substr(arrow + 2));
  if (inputs.size() != node.inputs().size()) {
    throw error("the equation '{}' does not have {} inputs", text, node.inputs().size());
  }
  for (const char label : output) {
    if (label != ellipsis && joined(inputs, "").find(label) == std::string::npos) {
      throw error("in the equation '{}', no input has the output's '{}'", text, label);
    }
  }
}

std::string EinsumEquation::text_of(const std::vector<std::string>& inputs,
                                    const std::string& output) {
  std::string text;
  for (const char letter : joined(inputs, ",") + "->" + output)
    text.append(letter == ellipsis ? 3 : 1, letter);
  return text;
}

}  // namespace sluice

#include "editable_graph.h"

#include <algorithm>
#include <utility>

namespace sluice::fuzz {
namespace {

/// The text on either side of the first separator. If there is none, it is all on the left.
std::pair<std::string_view, std::string_view> cut(std::string_view text,
                                                  std::string_view separator) {
  const std::size_t at = text.find(separator);
  if (at == std::string_view::npos) return {text, {}};
  return {text.substr(0, at), text.substr(at + separator.size())};
}

std::string trimmed(std::string_view text) {
  return std::string(text.substr(std::min(text.find_first_not_of(' '), text.size())));
}

/// Splits at the commas that are outside brackets.
std::vector<std::string> items_in(std::string_view text) {
  std::vector<std::string> items;
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '[') ++depth;
    if (text[i] == ']') --depth;
    if (text[i] != ',' || depth != 0) continue;
    items.push_back(trimmed(text.substr(start, i - start)));
    start = i + 1;
  }
  if (start < text.size()) items.push_back(trimmed(text.substr(start)));
  return items;
}

std::string_view between(std::string_view text, std::string_view open, std::string_view close) {
  return cut(cut(text, open).second, close).first;
}

EditableNode parse_node(std::string_view line) {
  const auto [left, right] = cut(line, " = ");
  const auto [name, types] = cut(left, ": ");
  EditableNode node{std::string(name), items_in(types), std::string(cut(right, "(").first),
                    items_in(between(right, "(", ")"))};
  for (const std::string& attr : items_in(between(right, "{", "}"))) {
    node.attrs.emplace(cut(attr, " = "));
  }
  return node;
}

EditableBody parse_function_header(std::string_view line) {
  EditableBody body{std::string(between(line, "@", "("))};
  for (const std::string& arg : items_in(between(line, "(", ")"))) {
    const auto [name, type] = cut(arg, ": ");
    body.nodes.push_back(
        {std::string(name), {std::string(type)}, std::string(EditableBody::argument_op)});
  }
  return body;
}

std::string joined(const std::vector<std::string>& items) {
  std::string text;
  for (const std::string& item : items) text.append(text.empty() ? "" : ", ").append(item);
  return text;
}

std::string line_of(const EditableNode& node) {
  if (node.op == EditableBody::return_op) return "return (" + joined(node.inputs) + ")\n}\n";
  std::string line = node.name;
  if (!node.types.empty()) line += ": " + joined(node.types);
  line += " = " + node.op + "(" + joined(node.inputs) + ")";
  std::vector<std::string> attrs;
  for (const auto& [key, value] : node.attrs) attrs.emplace_back(key).append(" = ").append(value);
  if (!attrs.empty()) line += " {" + joined(attrs) + "}";
  return line + "\n";
}

}  // namespace

std::string EditableNode::output(std::size_t port) const {
  return port == 0 ? name : name + ":" + std::to_string(port);
}

std::string EditableNode::dtype(std::size_t port) const {
  const std::string_view type = cut(types[port], "[").first;
  return std::string(type.substr(type.starts_with('&') ? 1 : 0));
}

std::string EditableBody::dtype_of(std::string_view input) const {
  const std::string_view name = node_name_in(input);
  for (const EditableNode& node : nodes) {
    if (node.name != name) continue;
    for (std::size_t port = 0; port < node.types.size(); ++port) {
      if (node.output(port) == input) return node.dtype(port);
    }
  }
  return {};
}

std::string_view node_name_in(std::string_view input) {
  return cut(input.substr(input.starts_with('^') ? 1 : 0), ":").first;
}

EditableGraph parse_editable(std::string_view listing) {
  EditableGraph graph(1);
  while (!listing.empty()) {
    const auto [first, rest] = cut(listing, "\n");
    listing = rest;
    const std::string line = trimmed(first);
    if (line.starts_with("function @")) {
      graph.push_back(parse_function_header(line));
    } else if (line.starts_with("return (")) {
      graph.back().nodes.push_back(
          {"", {}, std::string(EditableBody::return_op), items_in(between(line, "(", ")"))});
    } else if (!line.starts_with('#') && line.find(" = ") != std::string::npos) {
      graph.back().nodes.push_back(parse_node(line));
    }
  }
  return graph;
}

std::string to_listing(const EditableGraph& graph) {
  std::string text;
  for (const EditableBody& body : graph) {
    std::vector<std::string> args;
    std::string lines;
    for (const EditableNode& node : body.nodes) {
      if (node.op == EditableBody::argument_op) {
        args.push_back(node.name + ": " + joined(node.types));
      } else {
        lines += line_of(node);
      }
    }
    if (!body.function_name.empty()) {
      text += "function @" + body.function_name + "(" + joined(args) + ") {\n";
    }
    text += lines;
  }
  return text;
}

}  // namespace sluice::fuzz

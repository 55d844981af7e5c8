/// A graph as text, a node to a line. docs/files.md gives the grammar.

#include <algorithm>

#include <sluice/formats.h>

#include "core/graph/function.h"
#include "core/support/errors.h"
#include "formats/graphs/hints.h"
#include "formats/io/scanner.h"

namespace sluice {
namespace {

std::string in_quotes(const std::string& text) { return to_string(Attr(text)); }

/// A name as it is, or in quotes if it could be taken for anything else.
std::string listed(const std::string& name) {
  const bool is_bare = !name.empty() && std::ranges::all_of(name, is_name_letter);
  return is_bare ? name : in_quotes(name);
}

std::string listed(Value value) {
  const std::string name = listed(value.node().name());
  return value.port() == 0 ? name : fmt::format("{}:{}", name, value.port());
}

std::string listed(const Node* control) { return "^" + listed(control->name()); }
std::string listed(const FunctionName& function) { return "@" + listed(function.name); }

std::string listed(const ValueType& type) {
  return fmt::format("{}{}{}", type.is_ref ? "&" : "", type.dtype,
                     type.shape.has_rank() ? to_string(type.shape) : "");
}

/// Every kind of value looks different: a float has a point, and a shape says that it is one.
class ListedAttr {
 public:
  explicit ListedAttr(std::int64_t limit) : limit_(limit) {}

  std::string operator()(bool value) const { return value ? "true" : "false"; }
  std::string operator()(std::int64_t value) const { return std::to_string(value); }
  std::string operator()(float value) const {
    const std::string text = fmt::format("{}", value);
    return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
  }
  std::string operator()(const std::string& value) const { return in_quotes(value); }
  std::string operator()(DType value) const { return to_string(value); }
  std::string operator()(const PartialShape& value) const { return "shape" + to_string(value); }
  std::string operator()(const Tensor& value) const {
    return fmt::format("{} {}", describe(value), to_string(value, limit_));
  }
  std::string operator()(const FunctionName& value) const { return listed(value); }
  std::string operator()(const OpaqueAttr& value) const {
    const std::string text = "opaque " + in_quotes(value.description);
    return limit_ == unabridged ? text + " " + in_quotes(value.encoded) : text;
  }
  template <class T>
  std::string operator()(const std::vector<T>& values) const {
    std::vector<std::string> items =
        map_to_vector(values, [&](const T& value) { return (*this)(value); });
    return fmt::format("[{}]", joined(items));
  }

 private:
  std::int64_t limit_;
};

template <class Range>
void add_listed(std::vector<std::string>& items, const Range& range) {
  for (const auto& item : range) items.push_back(listed(item));
}

/// The attrs that neither follow from the node's inputs and types nor have the op's default.
std::vector<std::string> telling_attrs(const Node& node, std::int64_t limit) {
  Attrs implied;
  try {
    if (role_of(node) != Role::unknown) op_of(node).complete(implied, node.inputs());
  } catch (const Error&) {
    implied = {};  // Only the attrs tell how the inputs are divided.
  }
  if (role_of(node) == Role::constant || role_of(node) == Role::placeholder) {
    implied.set("dtype", node.output().dtype());
    if (role_of(node) == Role::placeholder) implied.set("shape", node.output().shape());
  }
  const ListedAttr text_of(limit);
  std::vector<std::string> items;
  for (const Attrs::Entry& attr : node.attrs()) {
    if (is_stale_hint(node, attr)) continue;
    const std::string text = std::visit(text_of, attr.value.variant());
    const Attr* usual = implied.find(attr.name);
    if (usual != nullptr && std::visit(text_of, usual->variant()) == text) continue;
    items.push_back(fmt::format("{} = {}", listed(attr.name), text));
  }
  return items;
}

std::string listed_node(const Node& node, std::int64_t limit) {
  std::vector<std::string> types;
  for (const Value output : node.outputs()) types.push_back(listed(output.type()));
  std::vector<std::string> inputs;
  add_listed(inputs, node.inputs());
  add_listed(inputs, node.control_inputs());
  const std::vector<std::string> attrs = telling_attrs(node, limit);

  std::string line = listed(node.name());
  if (!types.empty()) line += ": " + joined(types);
  line += fmt::format(" = {}({})", listed(node.op()), joined(inputs));
  if (!attrs.empty()) line += fmt::format(" {{{}}}", joined(attrs));
  if (!node.device().empty()) line += " on " + in_quotes(node.device());
  return line + '\n';
}

std::string listed_function(const Function& function, std::int64_t limit) {
  const std::vector<std::string> args = map_to_vector(function.args, [](Value arg) {
    return fmt::format("{}: {}", listed(arg), listed(arg.type()));
  });
  std::string text = fmt::format("\nfunction @{}({}) {{\n", listed(function.name), joined(args));
  for (const Node* node : function.body.nodes()) {
    if (role_of(*node) != Role::argument) text += "  " + listed_node(*node, limit);
  }
  std::vector<std::string> results;
  add_listed(results, function.results);
  add_listed(results, function.effects);
  return text + fmt::format("  return ({})\n}}\n", joined(results));
}

}  // namespace

std::string list_nodes(const Graph& graph, std::int64_t limit) {
  std::string text;
  for (const Node* node : graph.nodes()) text += listed_node(*node, limit);
  for (const auto& [name, callee] : functions_used_by(graph))
    text += listed_function(*callee, limit);
  return text;
}

}  // namespace sluice

#include "graph_mutator.h"

#include <algorithm>
#include <array>
#include <cctype>

namespace sluice::fuzz {
namespace {

bool is_control(const std::string& input) { return input.starts_with('^'); }
std::string control_on(std::string_view input) { return "^" + std::string(node_name_in(input)); }

void replace_all(std::string& text, const std::string& from, const std::string& to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
}

/// Tells whether a type of a signature is written out, and not left to an attr.
bool is_fixed_type(const std::string& type) {
  return type.ends_with("8") || type.ends_with("16") || type.ends_with("32") ||
         type.ends_with("64") || type == "bool" || type == "string" || type == "variant" ||
         type == "resource";
}

/// Tells whether a type of a signature stands for exactly one value, which is not a ref.
bool is_single(const std::string& type) { return type.find_first_of("*(.") == std::string::npos; }

/// Puts a prefix on every node, frame and function.
void rename_all(EditableGraph& graph, const std::string& prefix) {
  for (EditableNode& node : graph[0].nodes) {
    node.name.insert(0, prefix);
    for (std::string& input : node.inputs) input.insert(is_control(input) ? 1 : 0, prefix);
  }
  for (EditableBody& body : graph) {
    if (!body.function_name.empty()) body.function_name.insert(0, prefix);
    for (EditableNode& node : body.nodes) {
      for (auto& [key, value] : node.attrs) {
        replace_all(value, "@", "@" + prefix);
        if (key == "frame_name" && !value.empty()) value.insert(1, prefix);
      }
    }
  }
}

}  // namespace

void GraphMutator::mutate() {
  using G = GraphMutator;
  // An edit that is listed twice is tried twice as often.
  constexpr std::array edits = {&G::rewire,        &G::rewire,           &G::swap_op,
                                &G::swap_op,       &G::insert_node,      &G::insert_node,
                                &G::insert_node,   &G::bypass,           &G::bypass,
                                &G::change_type,   &G::add_control_edge, &G::drop_control_edge,
                                &G::change_attr,   &G::change_attr,      &G::change_source,
                                &G::change_source, &G::toggle_feed};
  const auto edit = choose_.among(edits);
  for (int tries = 0; tries < 32; ++tries) {
    if (choose_node() && (this->*(tries < 16 ? edit : choose_.among(edits)))()) return;
  }
}

void GraphMutator::splice(EditableGraph other) {
  const std::string dtype = other[0].dtype_of(result_name);
  std::optional<std::size_t> input;
  for (int tries = 0; !input || body_->dtype_of(node().inputs[*input]) != dtype; ++tries) {
    if (tries == 16) return;
    input = choose_node() ? choose_input() : std::nullopt;
  }
  const std::string prefix = new_name();
  rename_all(other, prefix);
  const std::string source = std::exchange(node().inputs[*input], prefix + result_name);
  for (EditableNode& added : other[0].nodes) {
    if (added.op == "Placeholder" && !added.types.empty()) {
      const std::string type = added.dtype(0);
      added = {added.name, {type}, "Identity", {type == dtype ? source : operand(type, source)}};
    }
    if (added.inputs.empty()) added.inputs.push_back(control_on(source));
    insert_before(std::move(added));
  }
  graph_.insert(graph_.end(), other.begin() + 1, other.end());
}

// Edges.

bool GraphMutator::rewire() {
  const auto input = choose_input();
  if (!input) return false;
  const std::string value = earlier_value(body_->dtype_of(node().inputs[*input]));
  return !value.empty() && std::exchange(node().inputs[*input], value) != value;
}

bool GraphMutator::add_control_edge() {
  if (position_ == 0 || node().op == "Placeholder") return false;
  const std::size_t reach = choose_.one_in(3) ? position_ : std::min<std::size_t>(position_, 4);
  node().inputs.push_back("^" + body_->nodes[position_ - 1 - choose_.below(reach)].name);
  return true;
}

bool GraphMutator::drop_control_edge() {
  std::vector<std::string>& inputs = node().inputs;
  const auto first = std::find_if(inputs.begin(), inputs.end(), is_control);
  if (first == inputs.end()) return false;
  inputs.erase(first + choose_.below(inputs.end() - first));
  return true;
}

// Nodes.

bool GraphMutator::swap_op() {
  const OpDef* former = signatures_.find(node().op);
  if (former == nullptr || former->inputs.empty()) return false;
  node().op = choose_.among(signatures_.like(*former));
  return node().op != former->name;
}

bool GraphMutator::insert_node() {
  const auto input = choose_input();
  if (!input) return false;
  const std::string source = node().inputs[*input];
  const std::string dtype = body_->dtype_of(source);
  const OpDef& op = *signatures_.find(choose_.among(signatures_.transformers()));
  const Signature signature = Signatures::of(op);
  const std::size_t port = choose_.below(signature.outputs.size());
  const std::string& result = signature.outputs[port];
  const bool fits = is_fixed_type(result) ? result == dtype : dtype != "resource";
  if (!fits || !std::all_of(signature.outputs.begin(), signature.outputs.end(), is_single)) {
    return false;
  }

  // Type attrs other than T are mostly for indices and sizes.
  EditableNode added{.name = new_name(), .op = op.name};
  if (!is_fixed_type(result)) added.attrs[result] = dtype;
  const auto resolve = [&](const std::string& type) {
    if (is_fixed_type(type)) return type;
    return added.attrs.emplace(type, type == "T" ? dtype : "int32").first->second;
  };
  bool takes_source = false;
  for (const std::string& type : signature.inputs) {
    const bool is_list = type.starts_with("N * ");
    if (!is_list && !is_single(type)) return false;
    const std::string wanted = resolve(type.substr(is_list ? 4 : 0));
    for (int count = is_list ? 2 : 1; count > 0; --count) {
      const bool is_source = wanted == dtype && !std::exchange(takes_source, true);
      added.inputs.push_back(is_source ? source : operand(wanted, source));
      if (added.inputs.back().empty()) return false;
    }
  }
  for (const std::string& type : signature.outputs) added.types.push_back(resolve(type));
  node().inputs[*input] = added.output(port);
  insert_before(std::move(added));
  return true;
}

bool GraphMutator::bypass() {
  const EditableNode gone = node();
  if (gone.name == result_name || gone.op == EditableBody::return_op) return false;
  std::map<std::string, std::string> stand_ins;
  for (std::size_t port = 0; port < gone.types.size(); ++port) {
    const auto same = std::find_if(gone.inputs.begin(), gone.inputs.end(), [&](const auto& input) {
      return body_->dtype_of(input) == gone.dtype(port);
    });
    stand_ins[gone.output(port)] =
        same != gone.inputs.end() ? *same : earlier_value(gone.dtype(port));
    if (stand_ins[gone.output(port)].empty()) return false;
  }
  body_->nodes.erase(body_->nodes.begin() + position_);
  for (EditableNode& user : body_->nodes) {
    std::erase(user.inputs, "^" + gone.name);
    for (std::string& input : user.inputs) {
      if (const auto found = stand_ins.find(input); found != stand_ins.end()) input = found->second;
    }
  }
  return true;
}

// Types and values.

bool GraphMutator::change_type() {
  if (node().types.empty()) return false;
  const std::string from = node().dtype(0);
  if (!from.starts_with("float") && !(from == "int32" && choose_.one_in(4))) return false;
  const std::string to = from == "int32" ? "int64" : random_dtype(choose_);
  std::string text = to_listing(graph_);
  replace_all(text, from, to);
  graph_ = parse_editable(text);
  return from != to;
}

bool GraphMutator::change_attr() {
  const OpDef* op = signatures_.find(node().op);
  if (op == nullptr || node().op == "Const") return false;
  std::map<std::string, std::string> attrs = node().attrs;
  for (const auto& [key, usual] : op->defaults) {
    if (usual.get_if<bool>() != nullptr)
      attrs.emplace(key, *usual.get_if<bool>() ? "true" : "false");
    if (usual.get_if<std::int64_t>() != nullptr) attrs.emplace(key, "0");
    if (usual.get_if<float>() != nullptr) attrs.emplace(key, "0.0");
    if (usual.get_if<PartialShape>() != nullptr) attrs.emplace(key, "shape[]");
  }
  if (attrs.empty()) return false;
  const auto& [key, former] = choose_.among(attrs);
  // A type cannot change in just one node.
  if (is_fixed_type(former) && std::isalpha(former[0]) != 0) return false;
  return (node().attrs[key] = random_attr_like(choose_, former)) != former;
}

bool GraphMutator::change_source() {
  if (node().types.empty() || (node().op != "Const" && node().op != "Placeholder")) return false;
  const std::string dtype = node().dtype(0);
  node().types = {node().op == "Const" ? dtype : dtype + random_shape(choose_)};
  if (node().op == "Const") node().attrs["value"] = random_tensor(choose_, dtype);
  return true;
}

bool GraphMutator::toggle_feed() {
  const bool is_likely = node().op == "Const" || node().op == "Identity" || choose_.one_in(8);
  if (body_ != graph_.data() || !is_likely) return false;
  if (node().attrs.erase(fed_attr) == 0) node().attrs[fed_attr] = "true";
  return true;
}

// Choices.

bool GraphMutator::choose_node() {
  body_ = &choose_.among(graph_);
  if (body_->nodes.empty()) return false;
  position_ = choose_.below(body_->nodes.size());
  return node().op != EditableBody::argument_op;
}

std::optional<std::size_t> GraphMutator::choose_input() {
  if (node().inputs.empty()) return std::nullopt;
  const std::size_t input = choose_.below(node().inputs.size());
  if (body_->dtype_of(node().inputs[input]).empty()) return std::nullopt;
  return input;
}

std::string GraphMutator::earlier_value(const std::string& dtype) {
  std::vector<std::string> values;
  for (const EditableNode& earlier : std::span(body_->nodes).first(position_)) {
    for (std::size_t port = 0; port < earlier.types.size(); ++port) {
      if (earlier.dtype(port) == dtype) values.push_back(earlier.output(port));
    }
  }
  if (values.empty()) return {};
  const std::size_t reach =
      choose_.one_in(3) ? values.size() : std::min<std::size_t>(values.size(), 3);
  return values[values.size() - 1 - choose_.below(reach)];
}

std::string GraphMutator::operand(const std::string& dtype, const std::string& pivot) {
  std::string value = earlier_value(dtype);
  if (dtype == "variant" || dtype == "resource" || (!value.empty() && choose_.one_in(2)))
    return value;
  return insert_before({new_name(),
                        {dtype},
                        "Const",
                        {control_on(pivot)},
                        {{"value", random_tensor(choose_, dtype)}}});
}

std::string GraphMutator::insert_before(EditableNode added) {
  return body_->nodes.insert(body_->nodes.begin() + position_++, std::move(added))->name;
}

std::string GraphMutator::new_name() { return "n" + std::to_string(choose_.below(10000)); }

}  // namespace sluice::fuzz

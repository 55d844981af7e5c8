#include "formats/graphs/parsed_graph.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "core/graph/traversal.h"
#include "core/support/digraph.h"
#include "core/support/errors.h"

namespace sluice {
namespace {

/// Outputs that nothing uses take memory but no room in the file, so there is a limit to them.
constexpr std::int64_t max_unused_outputs = 1 << 21;

Error blame(const ParsedNode& node, const Error& failure) {
  return failure.at_node(node.spec.name, node.spec.op);
}

/// The types of an unknown op's outputs, as far as the usual names of attrs tell.
std::vector<DType> declared_output_types(const NodeSpec& spec) {
  // Some attrs describe the outputs only of ops that have a certain word in their names.
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 6> attrs = {{
      {"Tout", ""},
      {"output_types", "GetNext"},
      {"component_types", "Dequeue"},
      {"dtypes", "Restore"},
      {"out_type", "Decode"},
      {"dtype", "Random"},
  }};
  for (const auto& [name, word] : attrs) {
    const Attr* attr = spec.attrs.find(name);
    if (attr == nullptr || spec.op.find(word) == std::string::npos) continue;
    if (const auto* one = attr->get_if<DType>()) return {*one};
    if (const auto* several = attr->get_if<std::vector<DType>>()) return *several;
  }
  const Attr* hint = spec.attrs.find("_output_shapes");
  const auto* shapes = hint != nullptr ? hint->get_if<std::vector<PartialShape>>() : nullptr;
  return std::vector<DType>(shapes != nullptr ? shapes->size() : 1);
}

std::vector<ValueType> wanted_types(const ParsedNode& node) try {
  Attrs attrs = node.op->def().defaults;
  for (const auto& [name, value] : node.spec.attrs) attrs.set(name, value);
  return node.op->input_types(attrs, node.inputs.size());
} catch (const Error& failure) {
  throw blame(node, failure);
}

class ParsedGraphBuilder {
 public:
  ParsedGraphBuilder(ParsedGraph& parsed, Graph& graph)
      : parsed_(parsed), data_(data_of(graph)), built_(parsed.nodes.size()) {}

  void set_argument(int index, Value arg) { built_[index] = &arg.node(); }
  const Node& node(int index) const { return *built_[index]; }

  void build() {
    find_unknown_outputs();
    for (const int index : order()) {
      if (index >= parsed_.arg_count) append(index);
    }
    for (std::size_t i = 0; i < built_.size(); ++i) {
      if (has_back_edge(parsed_.nodes[i])) close_loop(parsed_.nodes[i], *built_[i]);
    }
  }

  Value value(ParsedEdge edge) const {
    const Node& source = *built_[edge.node];
    if (edge.port < source.output_count()) return {source, edge.port};
    throw error("it uses output {} of '{}' ({}), which has {}", edge.port, source.name(),
                source.op(), source.output_count())
        .with_fix("outputs are numbered from 0");
  }

 private:
  bool has_role(int index, Role role) const {
    return parsed_.nodes[index].op != nullptr && parsed_.nodes[index].op->role() == role;
  }
  bool is_next_iteration(ParsedEdge edge) const {
    return has_role(edge.node, Role::next_iteration);
  }

  /// For a Merge, an input that does not come round a loop, to stand in for those that do; or null.
  const ParsedEdge* entry_of(const ParsedNode& node) const {
    if (node.op == nullptr || node.op->role() != Role::merge) return nullptr;
    for (const ParsedEdge& input : node.inputs) {
      if (!is_next_iteration(input)) return &input;
    }
    return nullptr;
  }
  bool has_back_edge(const ParsedNode& node) const {
    return entry_of(node) != nullptr && std::ranges::any_of(node.inputs, [&](ParsedEdge input) {
             return is_next_iteration(input);
           });
  }

  std::vector<int> order() const {
    Needs needs;
    const int count = static_cast<int>(parsed_.nodes.size());
    for (int i = 0; i < count; ++i) {
      const ParsedNode& node = parsed_.nodes[i];
      const bool is_header = has_back_edge(node);
      for (const ParsedEdge input : node.inputs) {
        if (!is_header || !is_next_iteration(input)) needs.emplace_back(i, input.node);
      }
      for (const int control : node.control_inputs) needs.emplace_back(i, control);
    }
    Ordering ordering = order_by_needs(count, needs);
    if (ordering.cycle.empty()) return std::move(ordering.order);
    const std::vector<std::string> names =
        map_to_vector(ordering.cycle, [&](int index) { return parsed_.nodes[index].spec.name; });
    throw blame(parsed_.nodes[ordering.cycle[0]], cycle_error(names));
  }

  /// Notes the type that each consumer of an unknown op wants of it.
  void find_unknown_outputs() {
    const auto is_unknown = [&](ParsedEdge edge) { return parsed_.nodes[edge.node].op == nullptr; };
    for (const ParsedNode& node : parsed_.nodes) {
      unused_outputs_ -= std::ssize(node.inputs) + 2;  // A Switch or Merge often has one to spare.
      if (std::ranges::none_of(node.inputs, is_unknown)) continue;
      const auto wanted =
          node.op != nullptr ? wanted_types(node) : std::vector<ValueType>(node.inputs.size());
      for (std::size_t i = 0; i < wanted.size(); ++i) {
        const ParsedEdge input = node.inputs[i];
        if (is_unknown(input)) wanted_[input.node].emplace_back(input.port, wanted[i].dtype);
      }
    }
    for (const auto& [name, source, dtype] : parsed_.results) {
      if (is_unknown(source)) wanted_[source.node].emplace_back(source.port, dtype);
    }
  }

  std::vector<DType> unknown_outputs(int index) {
    const ParsedNode& node = parsed_.nodes[index];
    if (!node.declared_outputs.empty()) return node.declared_outputs;
    std::vector<DType> dtypes = node.port_names.empty()
                                    ? declared_output_types(node.spec)
                                    : std::vector<DType>(node.port_names.size());
    for (const auto& [port, dtype] : wanted_[index]) {
      if (port >= std::ssize(dtypes)) dtypes.resize(port + 1);
      if (dtype != DType::unknown) dtypes[port] = dtype;
    }
    return dtypes;
  }

  void append(int index) {
    ParsedNode& node = parsed_.nodes[index];
    const ParsedEdge* entry = entry_of(node);
    try {
      node.spec.inputs.reserve(node.inputs.size());
      for (const ParsedEdge input : node.inputs) {
        node.spec.inputs.push_back(
            value(entry != nullptr && is_next_iteration(input) ? *entry : input));
      }
    } catch (const Error& failure) {
      throw blame(node, failure);
    }
    for (const int control : node.control_inputs) node.spec.after.emplace_back(*built_[control]);

    if (node.op != nullptr) {
      built_[index] = &data_.append(std::move(node.spec), GraphData::Shapes::leave_unknown);
    } else {
      const std::vector<DType> dtypes = unknown_outputs(index);
      built_[index] =
          &data_.append_unknown(std::move(node.spec), dtypes, std::move(node.port_names));
    }
    unused_outputs_ += built_[index]->output_count();
    if (unused_outputs_ > max_unused_outputs) {
      throw error_at(*built_[index], "more than {} outputs are never used", max_unused_outputs);
    }
  }

  void close_loop(const ParsedNode& parsed, const Node& merge) {
    std::vector<Value> inputs;
    try {
      for (const ParsedEdge input : parsed.inputs) inputs.push_back(value(input));
    } catch (const Error& failure) {
      throw failure.at_node(merge.name(), merge.op());
    }
    data_.redefine(merge, std::move(inputs), merge.attrs());
  }

  ParsedGraph& parsed_;
  GraphData& data_;
  std::vector<const Node*> built_;
  std::unordered_map<int, std::vector<std::pair<int, DType>>> wanted_;  // By unknown node.
  std::int64_t unused_outputs_ = 0;
};

Value checked_result(const ParsedGraphBuilder& builder, const ParsedResult& result) {
  const Value value = builder.value(result.source);
  if (value.dtype() == result.dtype || result.dtype == DType::unknown) return value;
  throw error_at(value.node(), "the result '{}' must be {}, but '{}' is {}", result.name,
                 result.dtype, value.name(), value.dtype())
      .with_fix("cast it, or correct the function's signature");
}

}  // namespace

void build_graph(ParsedGraph parsed, Graph& graph) { ParsedGraphBuilder(parsed, graph).build(); }

void build_function(ParsedGraph parsed, Function& function) {
  ParsedGraphBuilder builder(parsed, function.body);
  for (int i = 0; i < parsed.arg_count; ++i) {
    const NodeSpec& arg = parsed.nodes[i].spec;
    builder.set_argument(i, function.add_arg({.dtype = arg.attrs.get<DType>("T")}, arg.name));
  }
  builder.build();
  for (const ParsedResult& result : parsed.results) {
    function.results.push_back(checked_result(builder, result));
  }
  for (const int effect : parsed.effects) function.effects.push_back(&builder.node(effect));
}

}  // namespace sluice

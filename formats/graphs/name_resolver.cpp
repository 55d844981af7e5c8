#include "formats/graphs/name_resolver.h"

#include <algorithm>
#include <optional>
#include <unordered_map>

#include "core/support/errors.h"
#include "formats/io/scanner.h"

namespace sluice {
namespace {

/// The text before the first colon, and whatever follows it.
std::pair<std::string_view, std::optional<std::string_view>> split_at_colon(std::string_view text) {
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos) return {text, std::nullopt};
  return {text.substr(0, colon), text.substr(colon + 1)};
}

int port_number(std::string_view digits, std::string_view edge) {
  const int port = number_in<int>(digits).value_or(-1);
  if (port < 0 || port >= max_ports) {
    throw error("'{}' does not end in the number of an output", edge);
  }
  return port;
}

/// The positions of some of a parsed graph's nodes, by name.
class NameIndex {
 public:
  NameIndex(const ParsedGraph& parsed, int first, int last) {
    positions_.reserve(last - first);
    for (int i = first; i < last; ++i) {
      const NodeSpec& spec = parsed.nodes[i].spec;
      if (spec.name.empty()) throw error("node {} ({}) has no name", i - first + 1, spec.op);
      if (!positions_.emplace(spec.name, i).second) {
        throw Error("an earlier node has the same name")
            .with_fix("rename one of them")
            .at_node(spec.name, spec.op);
      }
    }
  }

  bool contains(std::string_view name) const { return positions_.contains(name); }

  int at(std::string_view name) const {
    if (const auto found = positions_.find(name); found != positions_.end()) return found->second;
    NearestName nearest(name);
    for (const auto& [other, position] : positions_) nearest.consider(other);
    throw error("it needs '{}', but nothing has that name", name)
        .with_fix(nearest.suggestion("export the graph with all the nodes that it needs"));
  }

 private:
  std::unordered_map<std::string_view, int> positions_;
};

/// Gives a node its edges: add_inputs(text, edges) resolves a data edge, find(name) a control edge.
template <class AddInputs, class Find>
void wire_node(const proto::Node& message, ParsedNode& node, AddInputs add_inputs, Find find) try {
  node.inputs.reserve(message.input_size());
  for (const std::string_view text : message.input()) {
    if (text.starts_with('^')) {
      node.control_inputs.push_back(find(text.substr(1)));
    } else if (node.control_inputs.empty()) {
      add_inputs(text, node.inputs);
    } else {
      throw error("the data input '{}' comes after a control input", text)
          .with_fix("list the inputs that start with '^' last");
    }
  }
} catch (const Error& failure) {
  throw failure.at_node(message.name(), message.op());
}

class FunctionResolver {
 public:
  FunctionResolver(const proto::Function& function,
                   const std::map<int, const proto::Signature*>& callees, ParsedGraph& parsed)
      : function_(function),
        callees_(callees),
        parsed_(parsed),
        args_(parsed, 0, parsed.arg_count),
        nodes_(parsed, parsed.arg_count, static_cast<int>(parsed.nodes.size())) {}

  void wire() {
    name_unknown_outputs();
    int index = parsed_.arg_count;
    for (const proto::Node& message : function_.node_def()) {
      wire_node(
          message, parsed_.nodes[index++],
          [&](std::string_view text, std::vector<ParsedEdge>& edges) { resolve(text, edges); },
          [&](std::string_view name) { return node_or_arg(name); });
    }
    wire_results();
    for (const auto& effect : function_.control_ret()) {
      parsed_.effects.push_back(node_or_arg(effect.value()));
    }
    std::ranges::sort(parsed_.effects);  // A file's map has no fixed order.
    rename_clashing_args();
  }

 private:
  /// The ports that one output of an op's signature stands for.
  struct Ports {
    int first = 0;
    int count = 0;
  };
  using Outputs = std::map<std::string, Ports, std::less<>>;

  int node_or_arg(std::string_view name) const {
    return !nodes_.contains(name) && args_.contains(name) ? args_.at(name) : nodes_.at(name);
  }

  /// Only the edges tell which outputs an unknown op has. They are numbered in the order of their
  /// names.
  void name_unknown_outputs() {
    for (const proto::Node& message : function_.node_def()) {
      for (const std::string& text : message.input()) note_use(text);
    }
    for (const auto& result : function_.ret()) note_use(result.value());
    for (auto& [index, outputs] : outputs_) {
      std::vector<std::string>& names = parsed_.nodes[index].port_names;
      for (auto& [name, ports] : outputs) {
        ports.first = static_cast<int>(names.size());
        note_ports(ports.count);
        for (int i = 0; i < ports.count; ++i) names.push_back(fmt::format("{}:{}", name, i));
      }
    }
  }

  /// A few bytes can declare very many ports, so their number is limited by that of the edges.
  void note_ports(std::int64_t count) {
    spare_ports_ -= count;
    if (spare_ports_ < 0) throw Error("it has far more outputs than uses of them");
  }

  void note_use(std::string_view text) {
    spare_ports_ += 16;
    const auto [name, rest] = split_at_colon(text);
    if (!rest || !nodes_.contains(name) || parsed_.nodes[nodes_.at(name)].op != nullptr) return;
    const auto [output, digits] = split_at_colon(*rest);
    int& count = outputs_[nodes_.at(name)][std::string(output)].count;
    count = std::max(count, (digits ? port_number(*digits, text) : 0) + 1);
  }

  const Outputs& outputs_of(int index) {
    const auto [entry, is_new] = outputs_.try_emplace(index);
    Outputs& outputs = entry->second;
    if (!is_new) return outputs;
    int port = 0;
    const auto add = [&](std::string_view name) {
      ++outputs.try_emplace(std::string(name), Ports{port++, 0}).first->second.count;
    };
    const ParsedNode& node = parsed_.nodes[index];
    if (const auto callee = callees_.find(index); callee != callees_.end()) {
      for (const auto& arg : callee->second->output_arg()) add(arg.name());
      return outputs;
    }
    try {
      for (const auto& name : node.op->port_names(node.spec.attrs)) add(split_at_colon(name).first);
    } catch (const Error& failure) {
      throw failure.at_node(node.spec.name, node.spec.op);
    }
    note_ports(port);
    return outputs;
  }

  /// Adds the edge that `text` names; "node:output" stands for every value of that output.
  void resolve(std::string_view text, std::vector<ParsedEdge>& edges) {
    const auto [name, rest] = split_at_colon(text);
    if (args_.contains(name) && rest.value_or("0") == "0") return edges.push_back({args_.at(name)});
    const int source = nodes_.at(name);
    const auto [output, digits] = split_at_colon(rest.value_or(""));
    const Outputs& outputs =
        parsed_.nodes[source].op != nullptr ? outputs_of(source) : outputs_[source];
    const auto found = outputs.find(output);
    const int index = digits ? port_number(*digits, text) : 0;
    if (found == outputs.end() || index >= found->second.count) {
      throw error("'{}' names no output of '{}' ({})", text, name, parsed_.nodes[source].spec.op)
          .with_fix(fmt::format("in a function, write it as '{}:{}:0'", name,
                                outputs.empty() ? "output" : outputs.begin()->first));
    }
    const Ports ports = found->second;
    if (!digits) note_ports(ports.count);
    for (int i = index; i < (digits ? index + 1 : ports.count); ++i) {
      edges.push_back({source, ports.first + i});
    }
  }

  void wire_results() {
    std::unordered_map<std::string_view, std::string_view> sources;
    for (const auto& result : function_.ret()) sources[result.key()] = result.value();
    for (const auto& arg : function_.signature().output_arg()) {
      std::vector<ParsedEdge> edges;
      if (sources.contains(arg.name())) resolve(sources[arg.name()], edges);
      if (edges.size() != 1) {
        throw error("the result '{}' is given {} values, not 1", arg.name(), edges.size());
      }
      parsed_.results.push_back({arg.name(), edges[0], read_dtype(arg.type())});
    }
  }

  /// A file may give an argument and a node one name, but a Graph may not. The node keeps it.
  void rename_clashing_args() {
    std::vector<std::pair<int, std::string>> renamed;
    for (int i = 0; i < parsed_.arg_count; ++i) {
      std::string name = parsed_.nodes[i].spec.name;
      if (!nodes_.contains(name)) continue;
      name += "_arg";
      while (nodes_.contains(name) || args_.contains(name)) name += fmt::format("{}", i);
      renamed.emplace_back(i, std::move(name));
    }
    for (auto& [index, name] : renamed) parsed_.nodes[index].spec.name = std::move(name);
  }

  const proto::Function& function_;
  const std::map<int, const proto::Signature*>& callees_;
  ParsedGraph& parsed_;
  const NameIndex args_, nodes_;
  std::unordered_map<int, Outputs> outputs_;
  std::int64_t spare_ports_ = max_ports;
};

}  // namespace

void wire_graph(const Repeated<proto::Node>& nodes, ParsedGraph& parsed) {
  const NameIndex names(parsed, 0, nodes.size());
  const auto add_input = [&](std::string_view text, std::vector<ParsedEdge>& edges) {
    const auto [name, digits] = split_at_colon(text);
    edges.push_back({names.at(name), digits ? port_number(*digits, text) : 0});
  };
  for (int i = 0; i < nodes.size(); ++i) {
    wire_node(nodes[i], parsed.nodes[i], add_input,
              [&](std::string_view name) { return names.at(name); });
  }
}

void wire_function(const proto::Function& function,
                   const std::map<int, const proto::Signature*>& callees, ParsedGraph& parsed) {
  FunctionResolver(function, callees, parsed).wire();
}

}  // namespace sluice

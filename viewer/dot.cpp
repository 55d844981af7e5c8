/// A graph in Graphviz's DOT language. Nodes are numbered, so names appear only in labels.

#include <algorithm>
#include <map>

#include <sluice/viewer.h>

#include "control_flow/partition/partition.h"
#include "core/graph/function.h"
#include "core/support/errors.h"
#include "viewer/scene/scene.h"
#include "viewer/scene/text.h"

namespace sluice {
namespace {

constexpr std::string_view dot_preamble = R"(digraph {
graph [compound=true, newrank=true, nodesep=0.25, ranksep=0.35, fontname="Helvetica", fontsize=11, labeljust=l]
node [shape=box, style="rounded,filled", color="#8a94a3", fontname="Helvetica", fontsize=11, height=0.3, margin="0.1,0.04"]
edge [color="#66707f", arrowsize=0.6, fontname="Helvetica", fontsize=9]
)";

/// Graphviz refuses a long string, and no one could read it.
std::string dot_label(std::string text) { return dot_string(shortened(std::move(text), 1000)); }

std::string_view style_of(Scene::Box::Kind kind) {
  switch (kind) {
    case Scene::Box::Kind::frame:
      return R"(style="rounded,filled", color="#3b78c4", fillcolor="#f2f7fd")";
    case Scene::Box::Kind::branch:
      return R"(style="rounded,filled,dashed", color="#b8860b", fillcolor="#fffbf0")";
    default:
      return R"(style="rounded", color="#c5cbd4")";
  }
}

std::string_view style_of(const Node& node, Phase phase) {
  if (phase == Phase::backward) return R"(fillcolor="#fde4ee", color="#c2407a", style="filled")";
  if (phase == Phase::saving)
    return R"(fillcolor="#ffffff", color="#c2407a", style="rounded,filled,dashed")";
  if (is_transfer(&node)) return R"(fillcolor="#e6dcf7", color="#7a4fc9")";
  const Role role = role_of(node);
  if (role == Role::switch_ || role == Role::merge) return R"(fillcolor="#ffe9b8")";
  if (role == Role::placeholder || role == Role::argument) return R"(fillcolor="#dff3e3")";
  return role > Role::merge ? R"(fillcolor="#d9e8fb")" : R"(fillcolor="#ffffff")";
}

/// Writes the nodes and edges of the graph, or of one function.
class BodyDrawing {
 public:
  BodyDrawing(const Graph& graph, std::span<const Value> results, std::string prefix,
              std::string& out)
      : graph_(graph), scene_(scene_of(graph, results)), prefix_(std::move(prefix)), out_(out) {}

  std::string id(const Node& node) const { return prefix_ + std::to_string(node.id()); }

  void write() {
    write_boxes();
    for (const Node* node : graph_.nodes()) {
      if (scene_[*node].host == nullptr) write_edges_to(*node);
    }
    write_transfers();
  }

  void write_edge(Value from, const std::string& to) {
    std::string port;
    if (role_of(from) == Role::switch_ && from.node().input(1).dtype() == DType::boolean) {
      port = from.port() == 0 ? "F" : "T";
    } else if (from.port() > 0 || role_of(from) == Role::switch_) {
      port = std::to_string(from.port());
    }
    out_ += fmt::format("{} -> {}{}\n", id(from.node()), to,
                        port.empty() ? "" : fmt::format(" [label=\" {}\"]", port));
  }

 private:
  void write_boxes() {
    std::vector<std::string> members(scene_.boxes.size());
    for (const Node* node : graph_.nodes()) {
      const Scene::Place& place = scene_[*node];
      if (place.host != nullptr) continue;
      members[place.box] += fmt::format("{} [label={}, {}]\n", id(*node),
                                        dot_label(label_of(*node)), style_of(*node, place.phase));
    }
    std::vector<std::vector<int>> children(scene_.boxes.size());
    for (std::size_t box = children.size() - 1; box > 0; --box)
      children[scene_.boxes[box].parent].push_back(static_cast<int>(box));

    constexpr int closing = -1;
    out_ += members[0];
    for (std::vector<int> pending = children[0]; !pending.empty();) {
      const int index = pending.back();
      pending.pop_back();
      if (index == closing) {
        out_ += "}\n";
        continue;
      }
      const Scene::Box& box = scene_.boxes[index];
      const std::string label = (box.kind == Scene::Box::Kind::frame ? "frame " : "") + box.label;
      out_ += fmt::format("subgraph cluster_{}{} {{\ngraph [label={}, {}]\n{}", prefix_, index,
                          dot_label(label), style_of(box.kind), members[index]);
      pending.push_back(closing);
      pending.insert(pending.end(), children[index].begin(), children[index].end());
    }
  }

  void write_transfers() {
    std::map<std::int64_t, const Node*> sends;
    for (const Node* node : graph_.nodes()) {
      if (role_of(*node) == Role::send) sends[node->attr<std::int64_t>(edge_attr)] = node;
    }
    for (const Node* node : graph_.nodes()) {
      if (role_of(*node) != Role::receive) continue;
      const auto send = sends.find(node->attr<std::int64_t>(edge_attr));
      if (send == sends.end()) continue;
      out_ += fmt::format("{} -> {} [class=\"transfer\", color=\"#7a4fc9\", penwidth=2]\n",
                          id(*send->second), id(*node));
    }
  }

  /// The name, and then the op with any folded constants among its inputs: "Less(_, 100)".
  std::string label_of(const Node& node) const {
    std::vector<std::string> inputs;
    bool has_folded = false;
    for (const Value input : node.inputs()) {
      const bool is_folded = scene_[input.node()].host != nullptr;
      inputs.push_back(is_folded ? shown_constant(input.node()) : "_");
      has_folded = has_folded || is_folded;
    }
    std::string op = shown_op(node);
    if (has_folded) op += "(" + joined(inputs) + ")";
    if (role_of(node) == Role::constant) op += " " + shown_constant(node);
    if (role_of(node) == Role::enter && is_constant_enter(node)) op += ", constant";
    return node.name() + "\n" + op;
  }

  void write_edges_to(const Node& node) {
    for (const Value input : node.inputs()) {
      if (scene_[input.node()].host != nullptr) continue;
      if (is_back_edge(input.node(), node)) {
        // Graphviz routes it best if it is told of an edge that leads down.
        out_ += fmt::format("{} -> {} [class=\"back\", dir=back, color=\"#3b78c4\", penwidth=2]\n",
                            id(node), id(input.node()));
      } else {
        write_edge(input, id(node));
      }
    }
    for (const Node* control : node.control_inputs()) {
      out_ += fmt::format("{} -> {} [class=\"control\", style=dashed, arrowhead=odot]\n",
                          id(*control), id(node));
    }
    if (const Node* forward = forward_switch_of(node)) {
      out_ += fmt::format(
          "{} -> {} [class=\"tie\", style=dotted, dir=none, constraint=false, color=\"#c2407a\", "
          "penwidth=2]\n",
          id(*forward), id(node));
    }
  }

  const Graph& graph_;
  Scene scene_;
  std::string prefix_;
  std::string& out_;
};

void write_function(const Function& function, const std::string& prefix, std::string& out) {
  out += fmt::format(
      "subgraph cluster_{} {{\ngraph [label={}, style=\"rounded,bold\", color=\"#66707f\"]\n",
      prefix, dot_label("function " + function.name));
  out += prefix + " [shape=point, style=invis, width=0, height=0]\n";
  BodyDrawing body(function.body, function.results, prefix, out);
  body.write();
  for (std::size_t i = 0; i < function.results.size(); ++i) {
    const std::string result = fmt::format("{}result{}", prefix, i);
    out += fmt::format("{} [label=\"result {}\", shape=plain, style=solid]\n", result, i);
    body.write_edge(function.results[i], result);
  }
  out += "}\n";
}

/// What a node uses a function for, by that function's position in callees_of().
std::string purpose_of(const Node& caller, std::size_t position) {
  switch (role_of(caller)) {
    case Role::while_:
      return position == 0 ? "cond" : "body";
    case Role::if_:
      return position == 0 ? "else" : "then";
    case Role::case_:
      return std::to_string(position);
    default:
      return "";
  }
}

/// Leads an edge from each node to the box of each function that it may call.
void write_calls(const Graph& graph, const std::string& prefix,
                 const std::map<std::string, std::string>& prefixes, std::string& out) {
  for (const Node* node : graph.nodes()) {
    const std::vector<FunctionName> callees = callees_of(*node);
    for (std::size_t i = 0; i < callees.size(); ++i) {
      if (!prefixes.contains(callees[i].name)) continue;
      const std::string& box = prefixes.at(callees[i].name);
      out += fmt::format(
          "{}{} -> {} [class=\"call\", {}label=\" {}\", style=dotted, arrowhead=empty]\n", prefix,
          node->id(), box, box == prefix ? "" : "lhead=cluster_" + box + ", ",
          purpose_of(*node, i));
    }
  }
}

}  // namespace

std::string draw_dot(const Graph& graph) {
  const Library functions = functions_used_by(graph);
  std::map<std::string, std::string> prefixes;
  std::string out(dot_preamble);
  BodyDrawing(graph, {}, "n", out).write();
  for (const auto& [name, function] : functions) {
    prefixes.emplace(name, fmt::format("f{}_", prefixes.size()));
    write_function(*function, prefixes[name], out);
  }
  write_calls(graph, "n", prefixes, out);
  for (const auto& [name, function] : functions)
    write_calls(function->body, prefixes[name], prefixes, out);
  return out + "}\n";
}

}  // namespace sluice

#include "viewer/page_graph.h"

#include <array>

#include "core/graph/graph_data.h"
#include "core/support/errors.h"
#include "viewer/text.h"

namespace sluice {
namespace {

/// What the page needs to know of a node's firing rule.
std::string_view rule_of(const Node& node) {
  switch (role_of(node)) {
    case Role::argument:
      return "input";
    case Role::constant:
      return "constant";
    case Role::switch_:
      return "switch";
    case Role::merge:
      return is_header_merge(node) ? "header" : "merge";
    case Role::enter:
      return is_constant_enter(node) ? "constantEnter" : "enter";
    case Role::exit:
      return "exit";
    case Role::next_iteration:
      return "next";
    case Role::loop_cond:
      return "loopCond";
    case Role::control_trigger:
      return "trigger";
    default:
      return "ordinary";
  }
}

std::string attrs_json(const Node& node) {
  std::vector<std::string> lines;
  for (const auto& [name, value] : node.attrs()) {
    if (name == "_class" || name == "_output_shapes") continue;
    const auto* tensor = value.get_if<Tensor>();
    lines.push_back(json_string(tensor != nullptr
                                    ? name + ": " + detailed(*tensor)
                                    : shortened(name + " = " + to_string(value), 200)));
  }
  return joined(lines, ",");
}

std::string node_json(const Node& node, const Scene::Place& place) {
  constexpr std::array phases = {"forward", "saving", "backward"};
  std::vector<std::string> inputs;
  for (const Value input : node.inputs())
    inputs.push_back(fmt::format("[{},{}]", input.node().id(), input.port()));
  for (const Node* control : node.control_inputs())
    inputs.push_back(fmt::format("[{},-1]", control->id()));
  const auto id_of = [](const Node* other) { return other != nullptr ? other->id() : -1; };
  return fmt::format(
      R"({{"name":{},"op":{},"rule":"{}","phase":"{}","box":{},"host":{},"tie":{},"constant":{},"inputs":[{}],"attrs":[{}]}})",
      json_string(node.name()), json_string(shown_op(node)), rule_of(node),
      phases.at(static_cast<std::size_t>(place.phase)), place.box, id_of(place.host),
      id_of(forward_switch_of(node)), json_string(shown_constant(node)), joined(inputs, ","),
      attrs_json(node));
}

std::string box_json(const Scene::Box& box) {
  constexpr std::array kinds = {"whole", "frame", "branch", "forward", "backward", "task"};
  return fmt::format(R"({{"kind":"{}","label":{},"parent":{}}})",
                     kinds.at(static_cast<std::size_t>(box.kind)), json_string(box.label),
                     box.parent);
}

}  // namespace

std::string graph_members(const Graph& graph, const Scene& scene, std::span<const Value> fetches) {
  const std::vector<std::string> boxes =
      map_to_vector(scene.boxes, [](const Scene::Box& box) { return box_json(box); });
  std::vector<std::string> nodes;
  for (const Node* node : graph.nodes()) nodes.push_back(node_json(*node, scene[*node]));
  const std::vector<std::string> fetched = map_to_vector(
      fetches, [](Value fetch) { return fmt::format("[{},{}]", fetch.node().id(), fetch.port()); });
  return fmt::format("\"boxes\":[{}],\n\"nodes\":[{}],\n\"fetches\":[{}]", joined(boxes, ","),
                     joined(nodes, ",\n"), joined(fetched, ","));
}

}  // namespace sluice

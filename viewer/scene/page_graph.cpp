#include "viewer/scene/page_graph.h"

#include <algorithm>
#include <array>
#include <optional>

#include "core/graph/graph_data.h"
#include "core/support/errors.h"
#include "viewer/scene/call_sites.h"
#include "viewer/scene/text.h"

namespace sluice {
namespace {

/// What the page needs to know of a node's firing rule.
std::string_view rule_of(const Node& node) {
  switch (role_of(node)) {
    case Role::placeholder:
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
      return is_functional(role_of(node)) ? "call" : "ordinary";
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

/// Where a node is in the page's lists.
struct PagePlace {
  /// That of the first node of its graph or function.
  int first_id = 0;
  int box = 0;
  /// For an argument or a result of a function: the op that calls it.
  int caller = -1;
};

std::string node_json(const Node& node, const Scene::Place& place, const PagePlace& on_page) {
  constexpr std::array phases = {"forward", "saving", "backward"};
  const auto id_of = [&](const Node* other) {
    return other != nullptr ? on_page.first_id + other->id() : -1;
  };
  std::vector<std::string> inputs;
  for (const Value input : node.inputs())
    inputs.push_back(fmt::format("[{},{}]", id_of(&input.node()), input.port()));
  for (const Node* control : node.control_inputs())
    inputs.push_back(fmt::format("[{},-1]", id_of(control)));
  const std::string boundary = role_of(node) == Role::argument ? "argument" : "result";
  const bool is_boundary = on_page.caller >= 0;
  return fmt::format(
      R"({{"name":{},"op":{},"rule":"{}","phase":"{}","box":{},"host":{},"tie":{},"caller":{},"constant":{},"inputs":[{}],"attrs":[{}]}})",
      json_string(node.name()), json_string(is_boundary ? boundary : shown_op(node)),
      is_boundary ? boundary : rule_of(node), phases.at(static_cast<std::size_t>(place.phase)),
      on_page.box, id_of(place.host), id_of(forward_switch_of(node)), on_page.caller,
      json_string(shown_constant(node)), joined(inputs, ","), attrs_json(node));
}

}  // namespace

PageGraph::PageGraph(const Graph& graph, std::span<const Value> fetches, FunctionBodies bodies) {
  const Library& library = data_of(graph).library();
  std::optional<Functions> shown;
  if (bodies == FunctionBodies::shown) shown.emplace(Functions{library, CallGraph(graph, library)});
  add_body({graph, fetches, add_box("whole", "", -1)}, shown ? &*shown : nullptr);
  const std::vector<std::string> fetched = map_to_vector(
      fetches, [](Value fetch) { return fmt::format("[{},{}]", fetch.node().id(), fetch.port()); });
  json_ = fmt::format("\"boxes\":[{}],\n\"nodes\":[{}],\n\"fetches\":[{}]", joined(boxes_, ","),
                      joined(nodes_, ",\n"), joined(fetched, ","));
}

int PageGraph::node_named(const std::string& name) const { return find_or(ids_, name, -1); }
int PageGraph::frame_named(const std::string& name) const { return find_or(frames_, name, -1); }

std::vector<std::string> PageGraph::frame_names() const {
  std::vector<std::string> names =
      map_to_vector(frames_, [](const auto& entry) { return entry.first; });
  std::ranges::sort(names);
  return names;
}

PageGraph::Whereabouts PageGraph::locate(const Tag& observed) const {
  Whereabouts found;
  for (const FrameIteration& part : observed) {
    if (frames_.contains(part.frame)) {
      found.tag.push_back(part);
    } else if (!calls_.contains(part.frame)) {
      found.hidden_in = node_named(part.frame);
      break;
    }
  }
  return found;
}

void PageGraph::add_body(const Body& body, const Functions* shown) {
  const auto first_id = static_cast<int>(nodes_.size());
  expect_fits_page(nodes_.size() + body.graph.nodes().size());
  const Scene scene = scene_of(body.graph, body.results);
  const std::vector<int> boxes = add_boxes(scene, body.box);
  std::vector<const Node*> callers;
  for (const Node* node : body.graph.nodes()) {
    PagePlace place{first_id, boxes[scene[*node].box]};
    const auto is_of_node = [&](Value result) { return &result.node() == node; };
    if (role_of(*node) == Role::argument || std::ranges::any_of(body.results, is_of_node))
      place.caller = body.caller;
    if (shown != nullptr && shown->calls.can_inline(*node)) {
      const bool is_loop = role_of(*node) == Role::while_;
      place.box = add_box(is_loop ? "frame" : "call", node->name(), place.box, node->op());
      calls_.emplace(node->name(), place.box);
      callers.push_back(node);
    }
    ids_.emplace(node->name(), first_id + node->id());
    nodes_.push_back(node_json(*node, scene[*node], place));
  }
  for (const Node* caller : callers) add_callees(*caller, *shown);
}

/// Returns the position of each of the scene's boxes, whose first is `outermost`.
std::vector<int> PageGraph::add_boxes(const Scene& scene, int outermost) {
  constexpr std::array kinds = {"whole", "frame", "branch", "forward", "backward", "task"};
  std::vector<int> positions = {outermost};
  for (const Scene::Box& box : std::span(scene.boxes).subspan(1)) {
    positions.push_back(
        add_box(kinds.at(static_cast<std::size_t>(box.kind)), box.label, positions[box.parent]));
  }
  return positions;
}

int PageGraph::add_box(std::string_view kind, const std::string& label, int parent,
                       const std::string& op) {
  const auto position = static_cast<int>(boxes_.size());
  if (kind == "frame") frames_.emplace(label, position);
  boxes_.push_back(fmt::format(R"({{"kind":"{}","label":{},"op":{},"parent":{}}})", kind,
                               json_string(label), json_string(op), parent));
  return position;
}

void PageGraph::add_callees(const Node& caller, const Functions& shown) {
  const std::vector<FunctionName> callees = callees_of(caller);
  const int around = calls_.at(caller.name());
  for (int i = 0; i < std::ssize(callees); ++i) {
    const Function& function = find_function(shown.library, callees[i].name);
    const std::string label = callee_label(caller, i);
    const int box = label.empty() ? around : add_box("function", label, around);
    add_body({function.body, function.results, box, node_named(caller.name())}, &shown);
  }
}

}  // namespace sluice

#include <algorithm>
#include <optional>
#include <unordered_map>

#include <sluice/convert.h>
#include <sluice/summary.h>

#include "analysis/specialising.h"
#include "control_flow/analysis/call_graph.h"
#include "control_flow/analysis/frames.h"
#include "core/edit/copier.h"
#include "core/graph/names.h"
#include "core/ops/shape_inference.h"
#include "core/support/errors.h"

namespace sluice {
namespace {

/// The cut graph, and the names by which the kept nodes and the constants go in it.
struct Cut {
  Graph graph;
  std::vector<Name> kept = {};
  std::vector<std::string> constants = {};
};

Value value_to_cut(const Graph& graph, const Name& name) {
  const Value value = value_named(graph, name);
  if (enclosing_enter(value.node()) != nullptr) {
    throw error_at(value.node(), "it is inside a loop, so the graph cannot be cut there")
        .with_fix("use a value outside the loop, such as an Exit");
  }
  return value;
}

/// The shape that a feed of a value must have. A default does not narrow it.
PartialShape shape_to_feed(Value value) {
  return value.node().op() == "PlaceholderWithDefault" ? declared_type(value).shape : value.shape();
}

NodeSpec placeholder_for(Value value) {
  if (!is_plain(value.dtype()) && value.dtype() != DType::string) {
    throw error_at(value.node(), "'{}' cannot be an input, since its type is {}", value.name(),
                   value.dtype());
  }
  return {"Placeholder", {}, {{"dtype", value.dtype()}, {"shape", shape_to_feed(value)}}};
}

NodeSpec constant_for(Value value, const Tensor& given) try {
  const Tensor tensor = value.dtype() == DType::unknown ? given : given.converted(value.dtype());
  if (!shape_to_feed(value).is_compatible_with(tensor.shape())) {
    throw error("it has the shape {}, but is set to {}", shape_to_feed(value), describe(tensor));
  }
  return {"Const", {}, {{"dtype", tensor.dtype()}, {"value", tensor.owned()}}};
} catch (const Error& failure) {
  throw failure.at_node(value.node().name(), value.node().op());
}

Cut cut_at(const Graph& graph, const std::vector<Name>& keep, const ExtractOptions& options) {
  std::vector<Value> cuts;
  std::vector<NodeSpec> sources = map_to_vector(options.inputs, [&](const Name& input) {
    return placeholder_for(cuts.emplace_back(value_to_cut(graph, input)));
  });
  for (const Feed& constant : options.constants) {
    sources.push_back(
        constant_for(cuts.emplace_back(value_to_cut(graph, constant.name)), constant.value));
  }
  std::unordered_map<Value, std::size_t> positions;
  for (const Value cut : cuts) {
    if (!positions.emplace(cut, positions.size()).second)
      throw error("'{}' is cut twice", cut.name());
  }
  std::vector<const Node*> kept;
  for (const Name& name : keep) {
    const Node& node = node_named(graph, name);
    const bool is_cut = node.output_count() > 0 && positions.contains(value_named(graph, name));
    if (!is_cut) kept.push_back(&node);
  }

  Cut result{empty_like(graph)};
  Function function = extract_function(graph, cuts, {}, kept, result.graph);
  std::unordered_map<const Node*, std::string> names;
  for (std::size_t i = 0; i < cuts.size(); ++i) {
    const Node& node = function.args[i].node();
    const std::string& stem = cuts[i].node().name();
    std::string name = stem;
    if (node.name() != stem)
      name = data_of(function.body).unique_name(fmt::format("{}_{}", stem, cuts[i].port()));
    data_of(function.body).replace(node, sources[i].op, {}, sources[i].attrs);
    names.emplace(&node, name);
    if (i >= options.inputs.size()) result.constants.push_back(name);
    // An input stays even if nothing needs it, so that it can always be fed.
    const auto is_this = [&](const Name& other) {
      return &node_named(graph, other) == &cuts[i].node();
    };
    if (i < options.inputs.size() || std::ranges::any_of(keep, is_this))
      result.kept.emplace_back(name);
  }
  for (const Node* node : kept) result.kept.emplace_back(*node);
  fill_with_body(result.graph, function, names);
  infer_shapes(result.graph);
  return result;
}

/// Folds the branches that the constants decide, and gives nothing if there are none.
std::optional<Graph> folded(Graph graph, const Cut& cut) {
  const auto dead = specialise(graph, cut.constants);
  if (!dead) return std::nullopt;
  for (const Name& name : cut.kept) {
    const Node& node = node_named(graph, name);
    if (dead->contains(&node))
      throw error_at(node, "it is in a branch that the constants rule out");
  }
  return extract(graph, cut.kept);
}

/// The kinds of control flow in a graph and in the functions that it calls.
struct Constructs {
  bool v1 = false;
  /// If, Case or While. A call belongs to neither form.
  bool functional = false;
  bool calls = false;
  bool recursion = false;
};

Constructs constructs_in(const Graph& graph) {
  const CallGraph call_graph(graph, data_of(graph).library());
  Constructs found;
  for (const Node* node : with_called_nodes(graph, graph.nodes())) {
    const Role role = role_of(*node);
    found.v1 |= is_v1_primitive(role);
    if (!is_functional(role)) continue;
    (role == Role::call ? found.calls : found.functional) = true;
    found.recursion |= !call_graph.can_inline(*node);
  }
  return found;
}

/// A graph that is all of one form is folded with its functions inlined, which lets a constant come
/// out of them, and drops the arguments that only the other branch needed.
std::optional<Graph> folded_in_its_form(const Cut& cut) {
  const Constructs has = constructs_in(cut.graph);
  const bool inlines = has.v1 ? has.calls && !has.functional : has.functional;
  if (!inlines || has.recursion) return folded(cut.graph, cut);
  std::optional<Graph> lowered = folded(to_v1(cut.graph, cut.kept), cut);
  if (!lowered || has.v1) return lowered;
  return to_functional(*lowered, cut.kept);
}

}  // namespace

Graph extract(const Graph& graph, const std::vector<Name>& keep, const ExtractOptions& options) {
  if (keep.empty()) throw Error("there is nothing to extract").with_fix("name a node to keep");
  Cut cut = cut_at(graph, keep, options);
  if (cut.constants.empty()) return std::move(cut.graph);
  std::optional<Graph> result = folded_in_its_form(cut);
  return result ? std::move(*result) : std::move(cut.graph);
}

}  // namespace sluice

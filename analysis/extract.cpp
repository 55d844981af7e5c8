#include <algorithm>
#include <optional>
#include <unordered_map>

#include <sluice/convert.h>

#include "control_flow/folding.h"
#include "control_flow/frames.h"
#include "control_flow/transform.h"
#include "core/copier.h"
#include "core/errors.h"
#include "core/shape_inference.h"
#include "core/traversal.h"

namespace sluice {
namespace {

/// Computes, on demand, the values that follow from the constants that the user has set.
class KnownValues {
 public:
  KnownValues(const Graph& graph, const std::vector<std::string>& set_names) : graph_(graph) {
    for (const std::string& name : set_names) {
      if (const Node* node = graph.find(name)) facts_[node] = {{node->attr<Tensor>("value")}, true};
    }
  }

  /// The port that a Switch takes, if its predicate is known and depends on what has been set.
  std::optional<int> side_of(const Node& switch_node) {
    const Value predicate = switch_node.input(1);
    const Facts& facts = facts_of(predicate.node());
    if (facts.outputs.empty() || !facts.depends_on_set) return std::nullopt;
    const Tensor& value = facts.outputs[predicate.port()];
    if (value.rank() != 0) return std::nullopt;
    if (value.dtype() == DType::boolean) return value.item<bool>() ? 1 : 0;
    const int index = value.item<std::int32_t>();
    return index >= 0 && index < switch_node.output_count() ? index
                                                            : switch_node.output_count() - 1;
  }

 private:
  struct Facts {
    /// None if they are not known.
    std::vector<Tensor> outputs = {};
    bool depends_on_set = false;
  };

  static bool is_function_of_inputs(const Node& node) {
    const Role role = role_of(node);
    // A PlaceholderWithDefault is still to be fed, and a LoopCond belongs to its loop.
    return role == Role::constant || role == Role::identity || is_constant_enter(node) ||
           (role == Role::marker && node.op() != "PlaceholderWithDefault") ||
           (role == Role::ordinary && !op_of(node).def().stateful);
  }

  const Facts& facts_of(const Node& wanted) {
    for (std::vector<const Node*> pending = {&wanted}; !pending.empty();) {
      const Node& node = *pending.back();
      if (!is_function_of_inputs(node)) facts_.try_emplace(&node);
      const std::size_t count = pending.size();
      if (!facts_.contains(&node)) {
        for (const Value input : node.inputs()) {
          if (!facts_.contains(&input.node())) pending.push_back(&input.node());
        }
        if (pending.size() > count) continue;
        facts_.emplace(&node, evaluate(node));
      }
      pending.pop_back();
    }
    return facts_.at(&wanted);
  }

  Facts evaluate(const Node& node) const {
    Facts facts;
    for (const Value input : node.inputs()) {
      const Facts& given = facts_.at(&input.node());
      if (given.outputs.empty()) return {};
      facts.outputs.push_back(given.outputs[input.port()]);
      facts.depends_on_set |= given.depends_on_set;
    }
    if (role_of(node) != Role::ordinary && role_of(node) != Role::constant) return facts;
    Graph one(graph_.ops());
    std::vector<Value> inputs;
    std::vector<Feed> feeds;
    for (Tensor& tensor : facts.outputs) {
      inputs.push_back(one.placeholder("input", tensor.dtype()));
      feeds.push_back({inputs.back(), std::move(tensor)});
    }
    const std::vector<Value> outputs =
        data_of(one).append_copy(node, node.name(), inputs, {}).outputs();
    try {
      facts.outputs = Executor(one, {.threads = 1}).run(feeds, {outputs.begin(), outputs.end()});
    } catch (const Error&) {
      return {};  // It is a fault only if the node runs, and then the run will report it.
    }
    return facts;
  }

  const Graph& graph_;
  std::unordered_map<const Node*, Facts> facts_;
};

/// The cut graph, and the names by which the kept nodes and the constants go in it.
struct Cut {
  Graph graph;
  std::vector<Name> kept = {};
  std::vector<std::string> constants = {};
};

Value value_to_cut(const Graph& graph, const Name& name) {
  const Value value = graph.value(name.text());
  if (enclosing_enter(value.node()) != nullptr) {
    throw error_at(value.node(), "it is inside a loop, so the graph cannot be cut there")
        .with_fix("use a value outside the loop, such as an Exit");
  }
  return value;
}

NodeSpec placeholder_for(Value value) {
  if (!is_plain(value.dtype()) && value.dtype() != DType::string) {
    throw error_at(value.node(), "'{}' cannot be an input, since its type is {}", value.name(),
                   value.dtype());
  }
  return {"Placeholder", {}, {{"dtype", value.dtype()}, {"shape", value.shape()}}};
}

NodeSpec constant_for(Value value, const Tensor& given) try {
  const Tensor tensor = value.dtype() == DType::unknown ? given : given.converted(value.dtype());
  if (!value.shape().is_compatible_with(tensor.shape())) {
    throw error("it has the shape {}, but is set to {}", value.shape(), describe(tensor));
  }
  return {"Const", {}, {{"dtype", tensor.dtype()}, {"value", tensor.owned()}}};
} catch (const Error& failure) {
  throw failure.at_node(value.node().name(), value.node().op());
}

Cut cut_at(const Graph& graph, const std::vector<Name>& keep, const ExtractOptions& options) {
  std::vector<Value> cuts;
  std::vector<NodeSpec> sources;
  sources.reserve(options.inputs.size());
  for (const Name& input : options.inputs) {
    sources.push_back(placeholder_for(cuts.emplace_back(value_to_cut(graph, input))));
  }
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
    const bool is_cut = node.output_count() > 0 && positions.contains(graph.value(name.text()));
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
    if (i < options.inputs.size() || std::any_of(keep.begin(), keep.end(), is_this))
      result.kept.emplace_back(name);
  }
  for (const Node* node : kept) result.kept.emplace_back(*node);
  fill_with_body(result.graph, function, names);
  infer_shapes(result.graph);
  return result;
}

/// Folds the v1 branches that the constants decide, and gives nothing if there are none.
std::optional<Graph> folded(Graph graph, const Cut& cut) {
  KnownValues known(graph, cut.constants);
  bool has_folded = false;
  const auto dead = fold_branches(graph, [&](const Node& node) {
    const std::optional<int> side = known.side_of(node);
    has_folded |= side.has_value();
    return side;
  });
  if (!has_folded) return std::nullopt;
  for (const Name& name : cut.kept) {
    const Node& node = node_named(graph, name);
    if (dead.contains(&node)) throw error_at(node, "it is in a branch that the constants rule out");
  }
  return extract(graph, cut.kept);
}

}  // namespace

Graph extract(const Graph& graph, const std::vector<Name>& keep, const ExtractOptions& options) {
  if (keep.empty()) throw Error("there is nothing to extract").with_fix("name a node to keep");
  Cut cut = cut_at(graph, keep, options);
  if (cut.constants.empty()) return std::move(cut.graph);
  const std::span<const Node* const> nodes = cut.graph.nodes();
  if (std::none_of(nodes.begin(), nodes.end(),
                   [](auto* node) { return is_functional(role_of(*node)); })) {
    return folded(cut.graph, cut).value_or(std::move(cut.graph));
  }
  // In the v1 form, a constant reaches the branches in the functions that it is passed to.
  const std::optional<Graph> lowered = folded(to_v1(cut.graph, cut.kept), cut);
  return lowered ? to_functional(*lowered, cut.kept) : std::move(cut.graph);
}

}  // namespace sluice

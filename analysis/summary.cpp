#include <algorithm>
#include <unordered_set>

#include <sluice/summary.h>

#include "control_flow/analysis/regions.h"
#include "control_flow/rewrites/late_enters.h"
#include "core/graph/function.h"
#include "core/graph/traversal.h"
#include "core/graph/variable_nodes.h"

namespace sluice {
namespace {

bool is_unsupported(const Node& node) { return role_of(node) == Role::unknown; }

bool is_fetchable(Value value) {
  const ValueType& type = value.type();
  return !type.is_ref && type.dtype != DType::resource && type.dtype != DType::variant;
}

void count_ops(const Graph& graph, Summary& summary) {
  for (const Node* node : graph.nodes()) {
    if (role_of(*node) == Role::argument) continue;
    ++summary.node_count;
    ++summary.op_counts[node->op()];
    if (is_unsupported(*node)) ++summary.unsupported_op_counts[node->op()];
  }
}

/// Tells whether a sink is one of those that TensorFlow adds to look after variables.
bool is_housekeeping(const Node& node) {
  const auto controls = node.control_inputs();
  return node.op() == "IsVariableInitialized" || node.op() == "VarIsInitializedOp" ||
         std::ranges::any_of(controls, [](const Node* control) {
           return control->op().starts_with("Save") || control->op() == "MergeV2Checkpoints";
         });
}

/// TensorFlow names its groups of initialisers "init", "init_1" and so on.
bool is_initialiser(const Node& node) {
  const std::string& name = node.name();
  return role_of(node) == Role::no_op &&
         (name == "init" || (name.starts_with("init_") &&
                             name.find_first_not_of("0123456789", 5) == std::string::npos));
}

std::vector<Value> find_sinks(const Graph& graph, const Uses& uses,
                              const std::vector<bool>& is_outermost) {
  std::vector<Value> computed;
  std::vector<Value> last_resort;  // Constants are mostly left over from edits.
  for (const Node* node : graph.nodes()) {
    const Role role = role_of(*node);
    if (!uses.of(*node).empty() || !is_outermost[node->id()] || role == Role::placeholder ||
        role == Role::switch_) {
      continue;
    }
    for (const Value output : node->outputs()) {
      if (!is_fetchable(output) || (role == Role::merge && output.port() > 0)) continue;
      (role == Role::constant || is_housekeeping(*node) ? last_resort : computed).push_back(output);
    }
  }
  return computed.empty() ? last_resort : computed;
}

/// Chooses feeds and fetches for a run that avoids the unsupported ops.
class SampleRun {
 public:
  SampleRun(const Graph& graph, const Uses& uses, const std::vector<bool>& is_outermost)
      : graph_(graph), uses_(uses), is_outermost_(is_outermost) {
    mark_blocked();
  }

  std::vector<Value> fetches(const std::vector<Value>& outputs) const {
    std::vector<Value> values;
    std::unordered_set<Value> seen;
    for (const Value output : outputs) {
      const bool falls_short = is_unsupported(output.node());
      for (const Value value : falls_short ? output.node().inputs() : std::span(&output, 1)) {
        const int id = value.node().id();
        if (is_blocked_[id] || !is_outermost_[id] || !is_fetchable(value)) continue;
        if (falls_short && value.node().inputs().empty()) continue;
        if (seen.insert(value).second) values.push_back(value);
      }
    }
    return values;
  }

  std::vector<Value> feeds(const std::vector<Value>& fetches) const {
    std::vector<Value> values = missing_feeds(graph_, {}, fetches);
    const std::unordered_set<Value> fetched(fetches.begin(), fetches.end());
    for (Value& value : values) {
      if (is_unsupported(value.node())) value = first_with_rank(value, fetched);
    }
    return values;
  }

  bool can_run(const Node& node) const { return !is_blocked_[node.id()]; }

 private:
  /// Keras both gathers a loop's TensorArray and reads its last element. With clear_after_read, one
  /// run cannot do both.
  bool gathers_what_is_cleared(const Node& node) const {
    if (node.op() != "TensorArrayGatherV3" || is_unsupported(node)) return false;
    const Node& array = node.input(0).node();
    const Attr* clears = array.attrs().find("clear_after_read");
    if (clears == nullptr || clears->get_if<bool>() == nullptr || !*clears->get_if<bool>()) {
      return false;
    }
    const std::span<const Use> uses = uses_.of(array);
    return std::ranges::any_of(uses, [](Use use) { return use.node->op() == "TensorArrayReadV3"; });
  }

  /// Marks the unsupported nodes, and whatever needs them in a way that no feed can replace.
  void mark_blocked() {
    std::vector<const Node*> roots = nodes_containing(graph_, is_unsupported);
    for (const Node* node : graph_.nodes()) {
      if (gathers_what_is_cleared(*node)) roots.push_back(node);
    }
    is_blocked_ = mark_reachable(graph_, std::move(roots), [&](const Node& node, auto& pending) {
      const bool can_feed = is_unsupported(node) && is_outermost_[node.id()];
      for (const Use use : uses_.of(node)) {
        if (!can_feed || use.input == Use::control || !is_fetchable(use.node->input(use.input))) {
          pending.push_back(use.node);
        }
      }
    });
  }

  /// Nothing is known of the shape that an unsupported op gives, but a Reshape often follows, which
  /// is then a better place to feed.
  Value first_with_rank(Value start, const std::unordered_set<Value>& fetched) const {
    Value value = start;
    while (!declared_type(value).shape.has_rank()) {
      const std::span<const Use> uses = uses_.of(value.node());
      if (uses.size() != 1 || uses[0].input == Use::control) return start;
      const Node& next = *uses[0].node;
      const auto inputs = next.inputs();
      const bool needs_no_more = std::ranges::all_of(
          inputs, [&](Value input) { return input == value || constant_value(input) != nullptr; });
      if (!needs_no_more || next.output_count() != 1 || !is_outermost_[next.id()] ||
          is_unsupported(next) || fetched.contains(next.output())) {
        return start;
      }
      value = next.output();
    }
    return is_plain(value.dtype()) ? value : start;
  }

  const Graph& graph_;
  const Uses& uses_;
  const std::vector<bool>& is_outermost_;
  std::vector<bool> is_blocked_;
};

/// The regions as a run would see them. A run first repairs late Enters (see late_enters.h), so
/// they are not a fault. The repair only adds nodes, so the graph's ids stay valid.
Regions regions_when_run(const Graph& graph) {
  Regions regions = find_regions(graph);
  if (!regions.fault) return regions;
  Graph released = graph;
  try {
    return release_late_enters(released) ? find_regions(released) : regions;
  } catch (const Error&) {
    return regions;  // The frames are too malformed to say.
  }
}

}  // namespace

Summary summarize(const Graph& graph) {
  Summary summary;
  count_ops(graph, summary);
  for (const auto& [name, function] : functions_used_by(graph)) {
    ++summary.function_count;
    count_ops(function->body, summary);
  }
  for (const Node* node : graph.nodes()) {
    if (role_of(*node) == Role::placeholder || node->op() == "PlaceholderWithDefault") {
      summary.inputs.push_back(node->output());
    } else if (is_variable(*node)) {
      summary.variables.push_back(node->output());
    }
  }

  Regions regions = regions_when_run(graph);
  summary.regions = std::move(regions.tree);
  summary.fault = std::move(regions.fault);
  const Uses uses(graph);
  summary.outputs = find_sinks(graph, uses, regions.is_outermost);
  const SampleRun sample(graph, uses, regions.is_outermost);
  summary.sample_fetches = sample.fetches(summary.outputs);
  summary.sample_feeds = sample.feeds(summary.sample_fetches);
  for (const Node* node : graph.nodes()) {
    if (is_initialiser(*node) && sample.can_run(*node) && !summary.variables.empty()) {
      summary.initialisers.push_back(node);
    }
  }
  return summary;
}

std::vector<Value> missing_feeds(const Graph& graph, const std::vector<Value>& fed,
                                 const std::vector<Value>& fetches, const Dependencies& targets) {
  std::unordered_set<Value> cut(fed.begin(), fed.end());
  std::vector<Value> missing;
  const auto is_cut = [&](Value value) {
    if (is_unsupported(value.node()) && cut.insert(value).second) missing.push_back(value);
    return cut.contains(value);
  };
  std::vector<const Node*> roots;
  for (const Value fetch : fetches) {
    if (!is_cut(fetch)) roots.push_back(&fetch.node());
  }
  for (const Dependency& target : targets) roots.push_back(&target.node());
  const std::vector<bool> is_needed = mark_ancestors(graph, std::move(roots), is_cut);

  for (const Node* node : graph.nodes()) {
    if (is_needed[node->id()] && role_of(*node) == Role::placeholder && !is_cut(node->output())) {
      missing.push_back(node->output());
    }
  }
  std::sort(missing.begin(), missing.end(), [](Value a, Value b) {
    return std::pair(a.node().id(), a.port()) < std::pair(b.node().id(), b.port());
  });
  return missing;
}

}  // namespace sluice

#include <algorithm>
#include <map>

#include <sluice/summary.h>

#include "control_flow/analysis/frames.h"
#include "control_flow/lowering/lowering.h"
#include "core/edit/copier.h"
#include "core/graph/annotations.h"
#include "core/graph/traversal.h"
#include "core/support/errors.h"

namespace sluice {
namespace {

/// Sluice's own pushes are marked. TensorFlow's gradients use stacks, or lists that are popped.
bool keeps_value(const Node& node, bool has_pops) {
  return node.op().starts_with("StackPush") || node.attrs().find(history_annotation) != nullptr ||
         (node.op() == "TensorListPushBack" && has_pops) ||
         node.attrs().find(snapshot_annotation) != nullptr;
}

/// A branch hands a saved value over in an optional.
ValueType type_kept(Value value) {
  for (std::vector pending = {value}; value.dtype() == DType::variant && !pending.empty();) {
    const Node& node = through_identities(pending.back()).node();
    pending.pop_back();
    if (node.op() == "OptionalFromValue" && node.inputs().size() == 1)
      return type_kept(node.input(0));
    if (role_of(node) == Role::merge && !is_header_merge(node))
      pending.insert(pending.end(), node.inputs().begin(), node.inputs().end());
  }
  return {value.dtype(), value.shape()};
}

/// All that the graph's sinks need, in the v1 form. A list that nothing reads is not a result.
Function lowered_for_sinks(const Graph& graph, Graph& owner) {
  const Uses uses(graph);
  const auto is_sink = [&](const Node* node) {
    return uses.of(*node).empty() &&
           (role_of(*node) != Role::exit || node->output().dtype() != DType::variant);
  };
  const Function whole =
      extract_function(graph, {}, {}, filter_to_vector(graph.nodes(), is_sink), owner);
  return lowered(whole, owner);
}

/// Gives "24 bytes (float64[2], float64[])".
std::string describe_kept(const std::vector<ValueType>& types) {
  std::int64_t bytes = 0;
  bool is_exact = true;
  std::map<std::string, int> counts;
  for (const ValueType& type : types) {
    const bool is_list = type.dtype == DType::variant;
    ++counts[is_list ? "list" : fmt::format("{}{}", type.dtype, type.shape)];
    const bool is_known = is_plain(type.dtype) && type.shape.is_complete();
    is_exact = is_exact && is_known;
    if (is_known)
      bytes += type.shape.sizes().element_count() * static_cast<std::int64_t>(size_of(type.dtype));
  }
  const std::string kinds = joined(map_to_vector(counts, [](const auto& entry) {
    return entry.second == 1 ? entry.first : fmt::format("{} of {}", entry.second, entry.first);
  }));
  if (bytes == 0 && !is_exact) return kinds;
  return fmt::format("{}{} byte{} ({})", is_exact ? "" : "over ", bytes, bytes == 1 ? "" : "s",
                     kinds);
}

}  // namespace

std::vector<LoopMemory> loop_memory(const Graph& graph) try {
  const std::vector<const Node*> all = with_called_nodes(graph, graph.nodes());
  // Beside Sluice's own, an unmarked push gathers results, as in a scan or a Jacobian.
  const bool has_pops =
      std::ranges::any_of(all,
                          [](const Node* node) { return node->op() == "TensorListPopBack"; }) &&
      std::ranges::none_of(all,
                           [](const Node* node) { return node->attrs().find(history_annotation); });
  const auto keeps = [&](const Node* node) {
    return role_of(*node) == Role::ordinary && keeps_value(*node, has_pops);
  };
  if (std::ranges::none_of(all, keeps)) return {};

  Graph owner = empty_like(graph);
  const Function flat = lowered_for_sinks(graph, owner);
  const Frames frames = Frames::unchecked(flat.body);
  std::vector<LoopMemory> loops;
  for (int frame = 1; frame < frames.size(); ++frame) {
    LoopMemory memory{frames[frame].name};
    for (const Node* push : filter_to_vector(frames[frame].nodes, keeps)) {
      const auto* count = attr_if<std::int64_t>(*push, snapshot_annotation);
      if (count != nullptr) memory.snapshots = static_cast<int>(*count);
      (count != nullptr ? memory.per_snapshot : memory.per_trip)
          .push_back(type_kept(push->input(1)));
    }
    if (!memory.per_trip.empty() || memory.snapshots > 0) loops.push_back(std::move(memory));
  }
  return loops;
} catch (const Error&) {
  return {};  // A summary or a run says what is wrong.
}

std::string to_string(const LoopMemory& memory) {
  std::vector<std::string> parts;
  if (memory.snapshots > 0) {
    parts.push_back(fmt::format("up to {} snapshots of {}", memory.snapshots,
                                describe_kept(memory.per_snapshot)));
  }
  if (!memory.per_trip.empty()) {
    const bool is_one_stretch =
        memory.loop.ends_with("stretches/rerun") || memory.loop.ends_with("stretches/body/rerun");
    parts.push_back(describe_kept(memory.per_trip) + " for each trip" +
                    (is_one_stretch ? " of one stretch" : ""));
  }
  return fmt::format("'{}' keeps {}", memory.loop,
                     parts.empty() ? "nothing" : joined(parts, ", and "));
}

}  // namespace sluice

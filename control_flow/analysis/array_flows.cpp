#include "control_flow/analysis/array_flows.h"

#include <algorithm>
#include <cstdint>
#include <set>
#include <unordered_map>

#include "core/graph/graph_data.h"

namespace sluice {
namespace {

/// Each of up to 64 writers has a bit.
using WriterSet = std::uint64_t;
constexpr std::size_t writers_at_once = 64;

/// The outputs that are copies of a node's first input; none unless it is a carrier.
std::vector<Value> carried_by(const Node& node) {
  if (node.op() == "StopGradient") return {node.output()};
  switch (role_of(node)) {
    case Role::switch_:
      return node.outputs();
    case Role::identity:
    case Role::merge:
    case Role::enter:
    case Role::exit:
    case Role::next_iteration:
      return {node.output()};
    default:
      return {};
  }
}

/// Where a handle or a flow goes.
struct Trail {
  std::unordered_set<Value> values;
  std::vector<const Node*> carriers;
  std::vector<Use> ends;
};

/// Follows a value through carriers, and if it is a flow, through writers too.
Trail trail_of(Value start, const Uses& uses, const std::vector<bool>& included) {
  Trail trail{{start}, {}, {}};
  for (std::vector<Value> pending = {start}; !pending.empty();) {
    const Value value = pending.back();
    pending.pop_back();
    for (const Use use : uses.of(value.node())) {
      const Node& user = *use.node;
      if (use.value() != value) continue;
      if (!included.empty() && !included[user.id()]) continue;
      std::vector<Value> next = carried_by(user);
      if (next.empty()) {
        trail.ends.push_back(use);
        if (writes_array(user) && start.dtype() != DType::resource) next = {user.output()};
      } else if (!trail.values.contains(next[0])) {
        trail.carriers.push_back(&user);
      }
      for (const Value output : next) {
        if (trail.values.insert(output).second) pending.push_back(output);
      }
    }
  }
  return trail;
}

bool is_joined_by_others(const Trail& trail) {
  const auto is_on_trail = [&](Value value) { return trail.values.contains(value); };
  return std::ranges::any_of(trail.carriers, [&](const Node* carrier) {
    return role_of(*carrier) == Role::merge && !std::ranges::all_of(carrier->inputs(), is_on_trail);
  });
}

/// Tells whether every iteration of some loop writes to the flow that entered it, so that no flow
/// goes through all of those writes.
bool writes_to_loop_constant(const ArrayFlow& flow, const Uses& uses) {
  auto enters = filter_to_vector(flow.carriers,
                                 [](const Node* carrier) { return is_constant_enter(*carrier); });
  bool is_written = false;
  mark_reachable(flow.array->graph(), std::move(enters), [&](const Node& node, auto& pending) {
    is_written = is_written || writes_array(node);
    for (const Use use : uses.of(node)) {
      if (!flow.flows.contains(use.value()) || use.node->output_count() == 0) continue;
      if (flow.flows.contains(use.node->output())) pending.push_back(use.node);
    }
  });
  return is_written;
}

}  // namespace

bool writes_array(const Node& node) {
  const std::string& op = node.op();
  return op == "TensorArrayWriteV3" || op == "TensorArrayScatterV3" || op == "TensorArraySplitV3";
}

bool reads_array(const Node& node) {
  const std::string& op = node.op();
  return op == "TensorArrayReadV3" || op == "TensorArrayGatherV3" || op == "TensorArrayConcatV3" ||
         op == "TensorArraySizeV3";
}

std::optional<HandleUses> trace_handle(const Node& array, const Uses& uses,
                                       const std::vector<bool>& included) {
  Trail handles = trail_of(array.output(0), uses, included);
  // What the handle waits for, the ops on a list would no longer wait for.
  const auto waits = [](const Node* carrier) {
    return (role_of(*carrier) == Role::identity || role_of(*carrier) == Role::marker) &&
           !carrier->control_inputs().empty();
  };
  if (is_joined_by_others(handles) || std::ranges::any_of(handles.carriers, waits)) {
    return std::nullopt;
  }
  HandleUses found{std::move(handles.carriers)};
  for (const auto [op, input] : handles.ends) {
    if (op->op() == "TensorArrayCloseV3") continue;
    if (input != 0 || (!writes_array(*op) && !reads_array(*op))) return std::nullopt;
    found.ops.insert(op);
  }
  return found;
}

std::optional<ArrayFlow> trace_array(const Node& array, const Uses& uses,
                                     const std::vector<bool>& included) {
  const std::optional<HandleUses> handle = trace_handle(array, uses, included);
  Trail flows = trail_of(array.output(1), uses, included);
  if (!handle || is_joined_by_others(flows) || flows.ends.size() != handle->ops.size()) {
    return std::nullopt;
  }
  ArrayFlow flow{&array, std::move(flows.carriers), {}, {}, std::move(flows.values)};
  for (const auto [op, input] : flows.ends) {
    if (!handle->ops.contains(op) || input + 1 != std::ssize(op->inputs())) return std::nullopt;
    (writes_array(*op) ? flow.writers : flow.readers).push_back(op);
  }
  return flow;
}

std::optional<Structure> structure_of_ancestors(const Graph& graph,
                                                std::vector<const Node*> nodes) try {
  return Structure(graph, mark_ancestors(graph, std::move(nodes)));
} catch (const Error&) {
  return std::nullopt;
}

FlowCheck::FlowCheck(const Graph& graph, const Structure& structure, const Uses& uses)
    : structure_(structure), uses_(uses), positions_(graph.nodes().size()) {
  int position = 0;
  for (const Node* node : structure.frames().order()) positions_[node->id()] = position++;
}

/// Gives, for each node, the writers that lead to it along edges for which follows(Use) holds.
template <class Follows>
auto FlowCheck::spread(std::span<const Node* const> writers, BackEdges back_edges,
                       Follows follows) const {
  const Frames& frames = structure_.frames();
  std::unordered_map<const Node*, WriterSet> reached;
  std::set<int> pending;
  const auto reach = [&](const Node& node, WriterSet more) {
    WriterSet& known = reached[&node];
    if (std::exchange(known, known | more) != known) pending.insert(positions_[node.id()]);
  };
  for (std::size_t i = 0; i < writers.size(); ++i) reach(*writers[i], WriterSet{1} << i);
  while (!pending.empty()) {
    const Node& node = *frames.order()[pending.extract(pending.begin()).value()];
    const WriterSet from = reached[&node];
    const auto go = [&](Use use) {
      if (frames.covers(*use.node) && follows(use)) reach(*use.node, from);
    };
    if (role_of(node) == Role::next_iteration && back_edges == BackEdges::skip) {
      for (const Node* exit : frames[frames.frame_of(node)].exits) go({exit, 0});
    } else {
      for (const Use use : uses_.of(node)) go(use);
    }
  }
  return reached;
}

bool FlowCheck::misses_write(const ArrayFlow& flow, std::span<const Node* const> writers,
                             BackEdges back_edges) const {
  auto carried =
      spread(writers, back_edges, [&](Use use) { return flow.flows.contains(use.value()); });
  const WriterSet all = ~WriterSet{0} >> (writers_at_once - writers.size());
  const bool grows = flow.array->attr<bool>("dynamic_size");
  std::vector<const Node*> suspects;
  int last = -1;
  for (const Node* reader : flow.readers) {
    if (carried[reader] == all || (!grows && reader->op() == "TensorArraySizeV3")) continue;
    suspects.push_back(reader);
    last = std::max(last, positions_[reader->id()]);
  }
  if (suspects.empty()) return false;
  // Outside the loops, a later node cannot lead to an earlier one.
  auto ran_first = spread(writers, back_edges, [&](Use use) {
    return positions_[use.node->id()] <= last ||
           structure_.frames().frame_of(*use.node) != Frame::root;
  });
  return std::ranges::any_of(
      suspects, [&](const Node* reader) { return (ran_first[reader] & ~carried[reader]) != 0; });
}

/// Tells whether an op would be just as live without its handle.
bool FlowCheck::handle_adds_no_guard(const Node& op) const {
  const Guards& guards = structure_.guards();
  const Guard handle = structure_.guard_of(op.input(0));
  const auto implies_handle = [&](Guard guard) { return guards.implies(guard, handle); };
  return std::any_of(op.inputs().begin() + 1, op.inputs().end(),
                     [&](Value input) { return implies_handle(structure_.guard_of(input)); }) ||
         std::ranges::any_of(op.control_inputs(), [&](const Node* node) {
           return implies_handle(structure_.guard_of(*node));
         });
}

bool FlowCheck::flow_tells_all(const ArrayFlow& flow) const {
  const auto needs_no_handle = [&](const Node* op) { return handle_adds_no_guard(*op); };
  if (!std::ranges::all_of(flow.writers, needs_no_handle) ||
      !std::ranges::all_of(flow.readers, needs_no_handle) || writes_to_loop_constant(flow, uses_)) {
    return false;
  }
  for (std::span rest(flow.writers); !rest.empty();) {
    const std::span some = rest.first(std::min(rest.size(), writers_at_once));
    rest = rest.subspan(some.size());
    if (misses_write(flow, some, BackEdges::skip) || misses_write(flow, some, BackEdges::follow)) {
      return false;
    }
  }
  return true;
}

}  // namespace sluice
